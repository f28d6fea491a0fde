// Makes the node a member of a fleet: takes the role that the newest view gives it, and lets other modules follow the
// views and ask for changes. A node with no fleet secret is left alone. Everything here belongs to the command thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "server/engine/disclosure.h"
#include "server/engine/gate.h"
#include "server/fleet/membership/data_origin.h"
#include "server/fleet/membership/fleet_links.h"
#include "server/fleet/membership/node_identity.h"
#include "server/fleet/membership/primary_driver.h"
#include "server/fleet/membership/proposal_retry.h"
#include "server/protocol/role_state.h"

namespace redoubt::server {

class AdoptionHold;
class ViewRecord;
struct ReplicaFeed;
struct StoredPosition;

class Membership {
 public:
  Membership(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher,
             Effects& effects, Clients& clients, OutputHold& output_hold, Outbox& outbox, Persistence& persistence,
             Replication& replication, IdentityFile& identity, FleetLinks& links, ViewRecord& record,
             AdoptionHold& adoption);
  void start();  // After the links have started.

  const topology::Member& self() const { return identity_.self(); }
  const topology::FleetId& fleet() const { return identity_.get().fleet; }
  const topology::NodeView* view() const { return view_ ? &*view_ : nullptr; }  // Null until this run's first.
  const topology::Group* group() const { return view_ && view_->group ? &*view_->group : nullptr; }
  // A view that has arrived, and waits for the node to load its data.
  const topology::NodeView* pending_view() const { return pending_ ? &*pending_ : nullptr; }
  topology::Version map_base() const;  // See NodeStatus.
  const Role& role() const { return state_.role(); }
  const DataOrigin& origin() const { return origin_; }
  bool has_followed() const { return state_.has_followed(); }
  const PrimaryDriver* primary() const { return primary_.get(); }
  const PrimaryTerm* term() const { return primary_ ? &primary_->term() : nullptr; }
  // True on a primary that is handing over. Nothing may be written meanwhile.
  bool is_switching_over() const { return primary_ && primary_->term().is_switching_over(); }

  // For each newer view, once the role has changed and before any command runs under it.
  void on_view(std::function<void(const topology::NodeView&)> observer) { applied_.connect(std::move(observer)); }
  // Calls `done`, never from inside this call, once everything written so far is confirmed: in `sync` by the wait set,
  // with enough holders; in `async` by the replicas that respond. Dropped if this node stops being the primary first.
  void when_replicated(std::function<void(topology::Position)> done);

  // Asks the sentinels for the change until the result is destroyed.
  [[nodiscard]] std::unique_ptr<ProposalRetry> keep_proposing(topology::Change change);
  void report_moves(std::vector<topology::MoveReport> moves);
  const std::vector<topology::MoveReport>& moves() const { return moves_; }

  // For control::Handshake::dial(). Check the peer's id and run against the view.
  control::Credentials credentials() const { return links_.credentials(); }
  void accept_links(std::string purpose, FleetLinks::Acceptor acceptor) {
    links_.accept(std::move(purpose), std::move(acceptor));
  }

  Signal<const topology::NodeView&> listed;    // For a view that names this run, before the node takes its role.
  Signal<const topology::NodeView&> remapped;  // In place of on_view(), if only other groups of the cluster changed.
  Signal<> role_ending;                        // Before a primary's hold on output is lifted.
  Signal<> status_changed;                     // The sentinels should hear of it before the next tick.

 private:
  // Asks `decide` about data commands, and admits all others.
  struct DataGate final : Gate {
    Verdict admit(const Request& request) override {
      return tells_of_data(request) ? decide(request) : Verdict::admit();
    }
    std::function<Verdict(const Request&)> decide;
  };

  void watch_replication();
  void tell_heartbeat();
  Millis grant_lease();
  void receive(topology::NodeView offered);
  const topology::NodeView* newest_view() const { return pending_ ? &*pending_ : view(); }
  const topology::NodeView* base_view() const;
  void receive_change(const topology::MapChange& change, const topology::OwnPart* own);
  void apply_pending();
  Status join(const topology::NodeView& view);
  void take_role(Role next);
  void follow_source(const std::optional<topology::OutsideSource>& source);
  void check_for_fork();
  void disown_data();
  void protect_last_copy(const StoredPosition& offered, std::function<void(Status)> done);
  void on_link_changed();
  bool permit(ReplicaFeed& feed, bool needs_copy);
  void on_acknowledged(const ReplicaFeed& feed, Argv confirmation);

  const PrimaryDriver::Services primary_services_;
  net::Scheduler& scheduler_;
  Persistence& persistence_;
  Replication& replication_;
  IdentityFile& identity_;
  FleetLinks& links_;
  ViewRecord& record_;
  AdoptionHold& adoption_;
  DataOrigin origin_;
  bool managed_by_setting_ = false;

  std::optional<topology::NodeView> pending_;
  std::optional<topology::NodeView> view_;
  bool needs_whole_map_ = false;
  RoleState state_;
  GrantedLeases granted_{scheduler_.now()};
  std::optional<topology::OutsideSource> source_;
  Signal<const topology::NodeView&> applied_;
  std::vector<topology::MoveReport> moves_;
  std::unique_ptr<ProposalRetry> fork_report_;

  DataGate role_gate_;  // Asked early, so that a node without a role refuses before anything is evicted.
  DataGate term_gate_;  // Asked late, so that a primary makes only those commands wait that would run.
  std::unique_ptr<PrimaryDriver> primary_;
};

}  // namespace redoubt::server
