// Has a primary that is told to stop switch over first, so that a restart is no outage.
// It serves as usual meanwhile, and gives up after shutdown-timeout, or as soon as waiting is of no use.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/net/scheduler.h"
#include "common/topology/change.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

class Heartbeat;
class Membership;
class Replication;

class Handover final : private ShutdownPrelude {
 public:
  Handover(net::Scheduler& scheduler, Shutdown& shutdown, Replication& replication, Heartbeat& heartbeat,
           Membership& membership);

 private:
  struct Attempt {
    std::function<void()> done;
    Instant began;
    Instant followed;  // When a replica that could take over was last in touch.
    std::size_t unanswered = 0;
    bool refused = false;  // The sentinels then choose, since they know more of the replicas.
    std::string obstacle = "no replica is in sync and answering";
  };
  struct Follower {
    const topology::Node* node;
    bool is_ready;
  };

  bool begin(std::function<void()> done) override;
  void cancel() override;
  void step();
  std::vector<Follower> followers() const;  // The best first.
  void ask(topology::Change change);
  void give_up(std::string_view reason);
  void end();
  Millis patience() const;

  net::Scheduler& scheduler_;
  Replication& replication_;
  Heartbeat& heartbeat_;
  const Membership& membership_;
  net::Timer timer_;
  std::optional<Attempt> attempt_;
  bool asking_ = false;
};

}  // namespace redoubt::server
