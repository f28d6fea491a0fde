// Carries out a PrimaryTerm's decisions on the running node, for one epoch.
// Destroying it deposes the node: every client is closed before any held output could leave.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "common/net/event_loop.h"
#include "server/engine/gate.h"
#include "server/engine/output_hold.h"
#include "server/fleet/membership/heartbeat.h"
#include "server/protocol/primary_term.h"

namespace redoubt::server {

class Replication;

class Leadership final : private OutputHolder, private PrimaryTerm::Stream {
 public:
  Leadership(Server& server, Replication& replication, Heartbeat& heartbeat, const topology::NodeView& view);
  ~Leadership() override;

  void on_view(const topology::NodeView& view);
  Verdict admit(const Request& request);
  void on_confirmation(const Confirmation& confirmation);
  void on_reading(const topology::Member& member, topology::ReplOffset received);
  void on_replica_lost(const topology::Member& member);
  bool prepare_full_copy(const topology::NodeId& node);
  void when_replicated(std::function<void(topology::Position)> done);

  const PrimaryTerm& term() const { return term_; }

 private:
  struct Barrier {
    topology::ReplOffset offset;
    std::function<void(topology::Position)> done;
  };

  topology::ReplOffset end() override;
  topology::ReplOffset write_marker() override;
  bool has_more() override;
  void on_batch(const Batch& batch) override;

  void adopt(const topology::NodeView& view);
  void tick();
  void hear_sentinels();
  void act();
  void send_request();
  void set_paused(bool paused);
  // Runs `task` when no command is running, unless the term has ended by then.
  void when_idle(std::function<void()> task);

  Server& server_;
  Replication& replication_;
  Heartbeat& heartbeat_;
  bool marker_unsent_ = false;
  PrimaryTerm term_;
  std::vector<topology::SentinelId> voters_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  net::Timer ticker_;
  Micros tick_period_{};
  net::Timer resend_;

  PrimaryTerm::Batch abandoned_{};
  std::uint64_t request_sent_ = 0;
  std::deque<Barrier> barriers_;
  bool has_postponed_ = false;
  bool paused_ = false;
  // Decided when a script starts, so that none is cut short between two of its writes.
  PrimaryTerm::Admission script_writes_ = PrimaryTerm::Admission::kRun;
};

}  // namespace redoubt::server
