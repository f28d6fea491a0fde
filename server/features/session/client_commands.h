#pragma once

#include <string>

#include "common/base/clock.h"
#include "server/engine/command.h"

namespace redoubt::server {

class Access;
class Clients;
class Dispatcher;
class PubSub;
class Tracking;
class Transactions;
struct Registry;

constexpr Command client_command(std::string_view name, int arity, Status (*handler)(Call&), std::string_view syntax,
                                 std::string_view summary, Flag more = Flag::kNone) {
  return {.name = name,
          .arity = arity,
          .flags = Flag::kNoScript | Flag::kLoading | Flag::kStale | more,
          .acl = Acl::kConnection,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

// CLIENT, except for pausing and tracking.
class ClientCommands {
 public:
  ClientCommands(Registry& registry, const Clock& clock, Dispatcher& dispatcher, Clients& clients, Access& access,
                 const PubSub& pubsub, const Tracking& tracking, const Transactions& transactions);

  const Clock& clock() const { return clock_; }
  Dispatcher& dispatcher() const { return dispatcher_; }
  Clients& clients() const { return clients_; }
  const Access& access() const { return access_; }
  // The client's line in CLIENT LIST.
  std::string describe(const Client& client) const;

 private:
  const Clock& clock_;
  Dispatcher& dispatcher_;
  Clients& clients_;
  const Access& access_;
  const PubSub& pubsub_;
  const Tracking& tracking_;
  const Transactions& transactions_;
};

}  // namespace redoubt::server
