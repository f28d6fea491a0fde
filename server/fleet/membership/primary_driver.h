// Carries out a PrimaryTerm's decisions on the running node, for one epoch.
// Replicas are read during a long script too, so what they say may arrive in the middle of a command.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "server/engine/gate.h"
#include "server/engine/output_hold.h"
#include "server/fleet/membership/heartbeat.h"
#include "server/fleet/membership/leased_reads.h"
#include "server/fleet/membership/proposal_retry.h"
#include "server/protocol/primary_term.h"

namespace redoubt::server {

class Dispatcher;
class InfoWriter;
class Outbox;
class Replication;
struct KeyspaceContext;

class PrimaryDriver final : private OutputHolder, private PrimaryTerm::Stream {
 public:
  struct Services {
    net::Scheduler& scheduler;
    KeyspaceContext& keyspace;
    Dispatcher& dispatcher;
    Effects& effects;
    Clients& clients;
    OutputHold& output_hold;
    Outbox& outbox;
    Replication& replication;
    Heartbeat& heartbeat;
    const Signal<>& status_changed;
  };

  PrimaryDriver(const Services& services, const topology::NodeView& view, Instant serves_from);
  // Ends the term: every client is closed before any held output could leave. Destroy the driver next.
  void depose();

  void on_view(const topology::NodeView& view);
  Verdict admit(const Request& request);
  void on_confirmation(const Confirmation& confirmation);
  void on_reading(const topology::Member& member, topology::ReplOffset received);
  void on_replica_lost(const topology::Member& member);
  void on_contacts_changed();
  bool prepare_full_copy(const topology::NodeId& node);
  void when_replicated(std::function<void(topology::Position)> done);

  const PrimaryTerm& term() const { return term_; }
  const std::optional<topology::DropInSync>& asked_drop() const { return asked_drop_; }
  void write_info(InfoWriter& info) const;

 private:
  struct Barrier {
    topology::ReplOffset offset;
    std::function<void(topology::Position)> done;
  };

  topology::ReplOffset end() override;
  topology::ReplOffset write_marker() override;
  bool has_more() override;
  BootTime since_boot() override { return services_.scheduler.since_boot(); }
  void on_batch(const Batch& batch) override;

  void follow_term(const topology::NodeView& view);
  void tick_soon_if_due();
  void tick();
  void hear_sentinels();
  void act();
  void send_request();
  void set_idle(bool idle);
  void set_paused(bool paused);
  // Runs `task` between commands, unless the term has ended by then.
  void post(std::function<void()> task);
  Instant now() const { return services_.scheduler.now(); }

  const Services services_;
  bool marker_unsent_ = false;
  PrimaryTerm term_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  net::Timer ticker_;
  net::Timer quick_ticker_;
  Micros tick_period_{};
  std::optional<ProposalRetry> request_;
  std::optional<topology::DropInSync> asked_drop_;
  bool sentinels_read_drops_ = false;  // From the node's status. Those of the first format must be asked.
  std::optional<LeasedReads> leased_reads_;
  std::uint64_t read_only_batches_ = 0;
  std::uint64_t write_batches_ = 0;

  PrimaryTerm::Batch abandoned_{};
  std::uint64_t request_sent_ = 0;
  std::deque<Barrier> barriers_;
  bool has_postponed_ = false;
  bool paused_ = false;
  bool idle_ = false;
  Instant last_batch_ = now();
  // Decided when a script starts, so that none is cut short between two of its writes.
  PrimaryTerm::Admission script_writes_ = PrimaryTerm::Admission::kRun;
};

}  // namespace redoubt::server
