// The thread that serves the control links of sentinels and clusterd, so that a busy node is not taken for a dead one.
// It answers pings by itself, from the status last published, until the command thread has been busy for so long that
// it counts as stuck. Its methods and handlers belong to the command thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/control/handshake.h"
#include "common/control/node_status.h"
#include "common/topology/change.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

class Heartbeat {
 public:
  using Reply = std::function<void(std::string resp)>;
  struct Handlers {
    std::function<void(topology::NodeView)> on_view;
    std::function<void(const net::Address& from, const std::vector<std::string>& arguments, Reply)> on_command;
    std::function<void(std::function<void()>)> when_idle;
  };
  using Proposed = std::function<void(std::optional<topology::Refusal>)>;

  Heartbeat(net::EventLoop& command_loop, Handlers handlers);
  ~Heartbeat();

  void serve(std::unique_ptr<net::Connection> connection, control::Greeting greeting, control::Credentials credentials);

  void set_stuck_timeout(Millis timeout);  // Zero means never.

  // Also sends it, unasked, if more than its running figures have changed.
  void publish(control::NodeStatus status);
  void publish(topology::Position position);

  // `done` is always called. A sentinel that fails to answer in `patience` goes to the back of the line.
  void propose(topology::Change change, std::vector<topology::SentinelId> voters, Micros patience, Proposed done);
  std::vector<std::pair<topology::SentinelId, Instant>> last_heard() const;

 private:
  class Thread;
  std::unique_ptr<Thread> thread_;
};

}  // namespace redoubt::server
