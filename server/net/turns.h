// Serves together the clients whose requests arrive in one turn of the loop. Those that do not pipeline then still have
// their cache misses overlapped, with each other's. Clients run in the order in which their input arrived.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/net/scheduler.h"
#include "server/engine/client.h"
#include "server/net/nap_policy.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class OutputHold;
struct Registry;

class Turns {
 public:
  Turns(Registry& registry, net::Scheduler& scheduler, Databases& databases, const Dispatcher& dispatcher,
        const Clients& clients, const OutputHold& output_hold);

  // Whether the client is to be pumped later in this turn. If not, it may as well run now.
  bool gather(const Client& client, bool sent_little, NapPolicy::Window& seen);
  // Also for a long script, behind which the rest of its turn would otherwise wait without even a BUSY.
  void serve_gathered();

 private:
  void end_turn();
  void prefetch(std::span<const ClientId> batch);

  net::Scheduler& scheduler_;
  Databases& databases_;
  const Dispatcher& dispatcher_;
  const Clients& clients_;
  const OutputHold& output_hold_;
  std::int64_t longest_nap_micros_ = 50;
  NapPolicy naps_;
  std::vector<ClientId> gathered_;
  std::size_t served_ = 0;
  ClientId last_to_send_{};
  bool ending_ = false;
};

}  // namespace redoubt::server
