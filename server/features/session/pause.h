// CLIENT PAUSE and CLIENT UNPAUSE.
#pragma once

#include "common/net/scheduler.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
struct KeyspaceContext;
struct Registry;

class Pause final : private Gate {
 public:
  Pause(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher);

  // A pause that is under way keeps the later end and the wider scope.
  void begin(Millis duration, bool reads_too);
  void end();

 private:
  Verdict admit(const Request& request) override;

  const Clock& clock_;
  KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  net::Timer timer_;  // Urgent: a pause must end during a long script too, or it would hold SCRIPT KILL for ever.
  Instant until_;
  bool reads_too_ = false;
};

}  // namespace redoubt::server
