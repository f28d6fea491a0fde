#include "server/fleet/membership/membership.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/replication/replication.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/adoption_hold.h"
#include "server/fleet/membership/view_record.h"
#include "server/protocol/source_rules.h"
#include "server/protocol/view_rules.h"

namespace redoubt::server {

using topology::NodeView;
using topology::number;

Membership::Membership(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher,
                       Effects& effects, Clients& clients, OutputHold& output_hold, Outbox& outbox,
                       Persistence& persistence, Replication& replication, IdentityFile& identity, FleetLinks& links,
                       ViewRecord& record, AdoptionHold& adoption)
    : primary_services_{scheduler,   keyspace, dispatcher,  effects,           clients,
                        output_hold, outbox,   replication, links.heartbeat(), status_changed},
      scheduler_(scheduler),
      persistence_(persistence),
      replication_(replication),
      identity_(identity),
      links_(links),
      record_(record),
      adoption_(adoption),
      origin_(persistence, replication.stream(), identity) {
  registry.settings.add({.name = "managed",
                         .value = config::boolean(managed_by_setting_),
                         .help = "Start with no role, and serve no data until a fleet's sentinels give one.",
                         .startup_only = true});
  role_gate_.enabled = term_gate_.enabled = false;
  role_gate_.decide = [this](const Request& request) {
    // For the loading gate to refuse.
    if (!replication_.has_loaded() && !request.command.has(Flag::kLoading)) return Verdict::admit();
    return Verdict::refuse({role().kind == control::NodeRole::kNone
                                ? "MASTERDOWN This node has no role: it is waiting for its sentinels."
                                : "MASTERDOWN This node has not yet caught up with its primary."});
  };
  term_gate_.decide = [this](const Request& request) { return primary_->admit(request); };
  dispatcher.add_gate(GateOrder::kRole, role_gate_);
  dispatcher.add_gate(GateOrder::kReplicas, term_gate_);
  links.heartbeat().on_view = [this](NodeView view) { receive(std::move(view)); };
  links.heartbeat().on_map_change = std::bind_front(&Membership::receive_change, this);
  links.heartbeat().on_contacts_changed = [this] {
    if (primary_) primary_->on_contacts_changed();
  };
  links.heartbeat().on_reunion = [this](const topology::Member& member) {
    if (role().is_replica() && role().primary == member) replication_.link()->redial_if_stale();
  };
}

void Membership::start() {
  or_throw(identity_.load());
  origin_.on_identity_loaded();
  if (managed_by_setting_ || !fleet().empty()) {
    if (!links_.has_secret()) throw StartupError("a managed node needs REDOUBT_FLEET_SECRET or fleet-secret-file");
    links_.warn_if_plain();
    replication_.become_managed();
    role_gate_.enabled = true;
  }
  if (!links_.has_secret()) return;
  if (fleet().empty()) or_throw(identity_.save(identity_.get()));
  watch_replication();
  tell_heartbeat();
}

void Membership::tell_heartbeat() {
  Roster roster{.credentials = credentials()};
  if (view_ && listing_of(self(), *view_) != nullptr) {
    for (const topology::Node& node : group()->nodes) {
      if (node.id != self().node) roster.others.push_back({node.member(), node.address});
    }
    roster.primary = group()->primary;
    roster.adaptive = group()->is_adaptive();
    roster.down_after = group()->settings.down_after;
  }
  links_.heartbeat().follow(std::move(roster));
}

Millis Membership::grant_lease() {
  const Millis length = group() != nullptr ? lease_length(*group()) : Millis(0);
  if (length > Millis(0)) granted_.on_grant(length, scheduler_.now());
  return length;
}

void Membership::watch_replication() {
  ReplicaFeeds& feeds = replication_.feeds();
  accept_links(std::string(kReplicaPurpose), [&feeds](control::Handshake::Opened opened) {
    feeds.add(std::move(opened.connection),
              {.takes_diskless = true, .takes_new_id = true, .member = opened.peer.member()});
  });
  feeds.permit = [this](ReplicaFeed& feed, bool needs_copy) { return permit(feed, needs_copy); };
  feeds.acknowledged.connect([this](const ReplicaFeed& feed, Argv rest) { on_acknowledged(feed, rest); });
  feeds.lost.connect([this](const ReplicaFeed& feed) {
    if (primary_ && feed.request.member) primary_->on_replica_lost(*feed.request.member);
  });
  replication_.link_changed.connect([this] { on_link_changed(); });
  replication_.loaded.connect([this] {
    origin_.on_data_loaded();
    status_changed();
    scheduler_.post([this] { apply_pending(); });
  });
}

void Membership::receive(NodeView offered) {
  if (!is_new_view(offered, newest_view(), fleet()) || record_.refuses(offered)) return;
  pending_ = std::move(offered);
  needs_whole_map_ = false;
  apply_pending();
}

// An earlier run's view will do, so a restart costs no whole map.
const NodeView* Membership::base_view() const { return newest_view() != nullptr ? newest_view() : record_.view(); }

topology::Version Membership::map_base() const {
  const NodeView* base = base_view();
  return base == nullptr || base->digest == 0 || needs_whole_map_ ? topology::Version{} : base->version;
}

void Membership::receive_change(const topology::MapChange& change, const topology::OwnPart* own) {
  if (newest_view() != nullptr && change.version <= newest_view()->version) return;
  const NodeView* held = own != nullptr ? base_view() : newest_view();
  if (std::optional<NodeView> next = changed_view(held, change, own)) return receive(std::move(*next));
  // Without an own part it was meant for others, and a lower version is from a sentinel that is behind.
  if (own == nullptr || (held != nullptr && change.version < held->version)) return;
  needs_whole_map_ = true;
  status_changed();
}

void Membership::apply_pending() {
  if (!pending_ || !replication_.has_loaded()) return;
  NodeView view = *std::exchange(pending_, std::nullopt);
  if (view_ && view.format > topology::kFirstFormat && have_same_own_part(*view_, view)) {
    view_ = std::move(view);
    record_.record(*view_);
    remapped(*view_);
    return status_changed();
  }
  // A view that does not name this run may be older than what an earlier run knew, so nothing is learnt from it.
  const bool is_listed = listing_of(self(), view) != nullptr;
  if (!replication_.managed() && !is_listed) return;
  // Of two adoptions at once, the slower may find the node empty after it has joined. Its data is then the group's.
  const bool is_member = is_listed && view_ && listing_of(self(), *view_) != nullptr &&
                         group_id(fleet(), *group()) == group_id(fleet(), *view.group);
  if (is_listed && !is_member && !adoption_.permits(view)) return;
  // The sentinels see that the node is behind, and send the view again.
  if (const Status joined = is_listed ? join(view) : Status(); !joined) {
    return log::error("cannot join the group: {}", joined.error().message);
  }
  if (is_listed) listed(view);
  const bool adopted = !replication_.managed();
  if (adopted) replication_.become_managed();

  view_ = std::move(view);
  links_.heartbeat().set_voters(view_->voters);
  tell_heartbeat();
  // Replies that it still holds must not leave once it stops waiting for confirmations, so its term begins anew.
  const bool stops_leading = primary_ && !source_ && view_->group && view_->group->source;
  if (Role next = role_for(*view_, self()); next != role() || adopted || stops_leading) {
    take_role(std::move(next));
  } else if (primary_) {
    if (!is_same_link(source_, view_->group->source)) follow_source(view_->group->source);
    primary_->on_view(*view_);
  }
  if (role().kind != control::NodeRole::kNone) {
    const topology::Member* record = view_->group->record_of(self().node);
    persistence_.begin_serving(origin_.home(), record != nullptr ? record->run : topology::RunId{});
  }
  if (role().is_replica()) replication_.link()->set_acknowledgement_period(view_->group->settings.down_after / 5);
  if (is_listed) replication_.options.priority = view_->group->find(self().node)->priority;
  replication_.hides_from_sentinels = group() != nullptr && (group()->source || group()->former_source);
  role_gate_.enabled = !state_.may_serve();
  replication_.feeds().reconsider();
  check_for_fork();
  record_.record(*view_);
  if (is_listed) adoption_.on_joined(*view_);
  applied_(*view_);
  status_changed();
}

Status Membership::join(const NodeView& view) {
  TRY(origin_.join(view));
  if (is_ahead_of(*view.group, origin_.position())) disown_data();
  return view.group->primary == self() ? persistence_.set_unreadable_files_aside() : Status();
}

void Membership::take_role(Role next) {
  log::info("role: {}, in epoch {} of group {}", next.name(), number(next.epoch), quote(next.group));
  role_ending();
  term_gate_.enabled = false;
  if (primary_) std::exchange(primary_, nullptr)->depose();
  state_.take(std::move(next));
  source_.reset();
  if (role().is_primary()) {
    follow_source(view_->group->source);
    primary_ = std::make_unique<PrimaryDriver>(primary_services_, *view_, granted_.serves_from(*group()));
    term_gate_.enabled = true;
  } else if (role().is_replica()) {
    replication_.follow(
        {.address = role().primary_address,
         .fleet = {{credentials(), role().primary, role().epoch, origin_.home(), [this] { return grant_lease(); }}},
         .before_replacing = std::bind_front(&Membership::protect_last_copy, this)});
  } else {
    replication_.stand_by();
  }
}

void Membership::follow_source(const std::optional<topology::OutsideSource>& source) {
  source_ = source;
  if (source && !source->is_waiting()) {
    return replication_.follow({.address = source->address,
                                .outside = {{source->login, group()->name, source->leaves_behind}},
                                .before_replacing = std::bind_front(&Membership::protect_last_copy, this)});
  }
  source ? replication_.freeze() : replication_.lead();
  origin_.claim(role().epoch);
  state_.on_leading();
}

void Membership::protect_last_copy(const StoredPosition& offered, std::function<void(Status)> done) {
  const ReplicationStream& stream = replication_.stream();
  const bool goes_on =
      copy_holds_all(stream.history(), stream.end(), offered.replication_id, ReplOffset{offered.offset});
  const bool at_risk =
      source_ ? !goes_on : may_be_last_copy(*group(), origin_.home(), origin_.label(), state_.whole_in());
  if (!at_risk || !persistence_.holds_data()) return done({});
  persistence_.set_data_aside([done = std::move(done)](const Status& kept) {
    done(kept ? kept
              : error("this node's data may be the last copy, and cannot be set aside: {}", kept.error().message));
  });
}

void Membership::check_for_fork() {
  const ForkVerdict verdict = judge_fork(record_.view(), *view_, self(), persistence_.holds_data());
  if (verdict.end_report) fork_report_.reset();
  if (!verdict.disown_data) return;
  log::error("the topology has gone another way since version {}, so the group may lack data that this node holds",
             number(record_.view()->version));
  disown_data();
  if (verdict.report) fork_report_ = keep_proposing(topology::ReportFork{group()->name, self().node});
}

void Membership::disown_data() {
  origin_.disown();
  // Only the earlier view shows that the data is from a lost history. If a crash left the new view beside files that
  // still name the group, the next run would let a copy replace them without setting them aside.
  record_.keep_file_until([this] { return persistence_.sync_renaming(); });
  state_.on_data_disowned();
  role_gate_.enabled = true;
}

void Membership::on_link_changed() {
  if (role().kind == control::NodeRole::kNone) return status_changed();
  const bool is_up = replication_.link()->up();
  if (is_up) role().is_primary() ? origin_.claim(role().epoch) : origin_.tell_files();
  state_.on_link_changed(is_up, origin_.position().epoch);
  if (is_up) replication_.feeds().reconsider();
  role_gate_.enabled = !state_.may_serve();
  status_changed();
}

// A replica often hears of an epoch before its primary does, so it is kept waiting rather than turned away.
bool Membership::permit(ReplicaFeed& feed, bool needs_copy) {
  const topology::Member& member = *feed.request.member;
  if (!primary_ || !term()->is_serving() || feed.request.epoch != role().epoch) return false;
  if (listing_of(member, *view_) == nullptr) return false;
  if (!replication_.can_feed()) return false;
  return !needs_copy || primary_->prepare_full_copy(member.node);
}

void Membership::on_acknowledged(const ReplicaFeed& feed, Argv confirmation) {
  if (!primary_ || !feed.request.member || confirmation.size() < 3) return;
  const topology::Member& member = *feed.request.member;
  const std::optional<std::int64_t> epoch = parse_integer(confirmation[0]);
  if (!epoch || confirmation[1] != member.run.text) return;
  const std::int64_t received = std::max<std::int64_t>(parse_integer(confirmation[2]).value_or(0), 0);
  primary_->on_reading(member, ReplOffset{static_cast<std::uint64_t>(received)});
  const Millis lease(confirmation.size() > 3 ? parse_integer(confirmation[3]).value_or(0) : 0);
  primary_->on_confirmation({member, topology::Epoch{static_cast<std::uint64_t>(*epoch)}, feed.acknowledged, lease});
}

void Membership::when_replicated(std::function<void(topology::Position)> done) {
  if (primary_) primary_->when_replicated(std::move(done));
}

std::unique_ptr<ProposalRetry> Membership::keep_proposing(topology::Change change) {
  REDOUBT_CHECK(view_.has_value());
  return std::make_unique<ProposalRetry>(scheduler_, links_.heartbeat(), std::move(change));
}

void Membership::report_moves(std::vector<topology::MoveReport> moves) {
  moves_ = std::move(moves);
  status_changed();
}

}  // namespace redoubt::server
