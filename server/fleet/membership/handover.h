// Has a primary that is told to stop switch over first, so that a restart is no outage.
// The node serves as usual meanwhile. HandoverAttempt makes the decisions.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/net/scheduler.h"
#include "server/net/shutdown.h"
#include "server/protocol/handover_attempt.h"

namespace redoubt::server {

class Heartbeat;
class Membership;
class Replication;

class Handover final : private ShutdownPrelude {
 public:
  Handover(net::Scheduler& scheduler, Shutdown& shutdown, Replication& replication, Heartbeat& heartbeat,
           Membership& membership);

 private:
  bool begin(std::function<void()> done) override;
  void cancel() override;
  void step();
  std::vector<HandoverAttempt::Replica> replicas() const;
  void end();
  Millis timeout() const;

  net::Scheduler& scheduler_;
  Replication& replication_;
  Heartbeat& heartbeat_;
  const Membership& membership_;
  net::Timer timer_;
  std::optional<HandoverAttempt> attempt_;
  std::function<void()> done_;
};

}  // namespace redoubt::server
