// The thread that serves the links of sentinels, clusterd and the group's pulses, so that a busy node is not taken for
// a dead one. It answers pings by itself, from the status last published and from what it sees of the links and the
// disk, until the command thread has been busy for so long that it counts as stuck.
// Its methods and handlers belong to the command thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/control/handshake.h"
#include "common/control/node_status.h"
#include "common/net/threads.h"
#include "common/topology/change.h"
#include "common/topology/map_change.h"
#include "server/fleet/membership/announcer.h"
#include "server/fleet/membership/pulses.h"

namespace redoubt::server {

class Listeners;
struct AofDiskCalls;
struct Registry;

class Heartbeat {
 public:
  using Reply = std::function<void(std::string resp)>;
  using Proposed = std::function<void(std::optional<topology::Refusal>)>;

  Heartbeat(Registry& registry, net::EventLoop& command_thread, net::Threads& threads, Listeners& listeners,
            const AofDiskCalls& disk_calls);
  ~Heartbeat();

  // Only a node with a fleet secret has the thread. The methods below need it.
  void start_thread();
  bool running() const { return thread_ != nullptr; }

  static bool serves(std::string_view purpose) {
    return purpose == control::kControlPurpose || purpose == kPulsePurpose;
  }
  void serve(std::unique_ptr<net::Connection> connection, control::Greeting greeting, control::Credentials credentials);

  // Also sends it, unasked, if more than its running figures have changed.
  void publish(control::NodeStatus status);
  void publish(topology::Position position);

  void on_tick();
  void follow(Roster roster);
  void announce(Announcer::Plan plan);  // After a first roster and status.
  void set_idle(bool idle);             // A primary that has no replies to hold pulses less often.
  std::vector<Contact> contacts() const;

  void set_voters(std::vector<topology::SentinelId> voters) { voters_ = std::move(voters); }
  // Asks one voter, once. `done` is always called, with nothing on success, and after on_view has been given the view
  // that shows the change. If that voter does not answer within `patience`, the next proposal goes to another.
  void propose(topology::Change change, Micros patience, Proposed done);
  std::vector<std::pair<topology::SentinelId, Instant>> last_heard() const;

  std::function<void(topology::NodeView)> on_view;
  std::function<void(const topology::MapChange&, const topology::OwnPart*)> on_map_change;
  std::function<void()> on_contacts_changed;
  std::function<void(const topology::Member&)> on_reunion;  // See Pulses.
  std::function<void(const net::Address& from, const std::vector<std::string>& arguments, const Reply&)> on_command;

 private:
  class Thread;

  void excuse_stall(bool stalling);

  net::EventLoop& command_thread_;
  net::Threads& threads_;
  Listeners& listeners_;
  const AofDiskCalls& disk_calls_;
  std::int64_t stuck_timeout_ms_ = 60'000;
  std::vector<topology::SentinelId> voters_;
  std::unique_ptr<Thread> thread_;
};

}  // namespace redoubt::server
