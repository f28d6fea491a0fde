// How a Sentinel finds that the topology has gone back, and the forced recovery.
#include <fmt/format.h>

#include "sentinel/core/clusterd_feed.h"
#include "sentinel/core/sentinel.h"
#include "sentinel/core/view_collector.h"

namespace redoubt::sentinel {
namespace {

constexpr std::size_t kMostNamed = 10;

std::string sentence_naming(std::string_view opening, std::vector<std::string> groups) {
  if (groups.size() > kMostNamed) {
    groups.resize(kMostNamed);
    groups.emplace_back("more");
  }
  return groups.empty() ? "" : fmt::format(" {}: {}.", opening, fmt::join(groups, ", "));
}

// The groups of which no node answered, and those whose silent replicas could have taken writes by themselves.
std::string unheard_groups(const Topology& topology, std::span<const ReportedView> reported_views) {
  std::set<NodeId> heard;
  for (const ReportedView& reported : reported_views) heard.insert(reported.status.node);
  std::vector<std::string> silent;
  std::vector<std::string> doubtful;
  for (const Group& group : topology.groups) {
    const auto unheard = std::ranges::count_if(group.nodes, [&](const Node& node) { return !heard.contains(node.id); });
    const auto replicas = unheard - (heard.contains(group.primary.node) ? 0 : 1);
    if (std::cmp_equal(unheard, group.nodes.size())) {
      silent.push_back(group.name);
    } else if (std::cmp_greater_equal(replicas, group.is_sync() ? group.min_in_sync() : 1)) {
      doubtful.push_back(group.name);
    }
  }
  return sentence_naming("No node answered for these groups", silent) +
         sentence_naming(
             "A replica that did not answer may have taken over, and without its directory those writes are lost, in "
             "these groups",
             doubtful);
}

}  // namespace

void Sentinel::hear_watcher(const control::Watch& watch) {
  const Topology& topology = store_->topology();
  store_->rollback_detector().hear(topology, "a cluster daemon", watch.seen);
  if (watch.seen.fleet != topology.fleet || watch.seen.version <= topology.version) return;
  if (watch.seen.version > newest_watcher_.seen.version) newest_watcher_ = watch;
  if (!view_collector_) return;
  for (const net::Address& address : watch.nodes) view_collector_->ask(address);
}

void Sentinel::hear_node(const NodeWatch& watch) {
  const std::optional<control::NodeStatus>& status = watch.status();
  if (!watch.reachable() || status->node != watch.node().id || status->fleet.empty()) return;
  store_->rollback_detector().hear(store_->topology(), "the node at " + to_string(watch.node().address),
                                   status->seen.value_or(ViewMark{status->fleet, status->view}), status->node);
}

void Sentinel::review_rollback_detector() {
  store_->rollback_detector().review(store_->topology(), [this](const NodeId& node) {
    const Group* group = store_->topology().group_of(node);
    if (group == nullptr) return false;
    // A blank node at its address has seen nothing.
    const NodeWatch& watch = find(group->name)->watch_of(node);
    return watch.reachable() && watch.status()->node == node;
  });
}

// A witness has had one period of the chores to turn out merely quicker than this sentinel.
void Sentinel::check_store() {
  review_rollback_detector();
  RollbackDetector& detector = store_->rollback_detector();
  if (io_.since(doubted_at_) >= kChorePeriod && !reading_) {
    doubted_at_ = io_.now();
    const RollbackDetector::Turn turn = std::exchange(doubted_turn_, detector.turn());
    reading_ = detector.has_unconfirmed(turn) && store_->has_majority();
    if (reading_) {
      store_->submit(Barrier{}, Store::Route::kUsual, [this, turn](const control::Outcome& read) {
        reading_ = false;
        review_rollback_detector();
        if (!read.refusal) store_->rollback_detector().confirm(turn);
        chores_.soon();
      });
    }
  }
  const std::optional<control::StoreFault> fault = store_->fault();
  if (std::exchange(fault_, fault) == fault) return;
  feed_->mark({});
  if (!fault) return io_.inform("The store is in order again");
  const bool recoverable = fault->kind == control::StoreFault::Kind::kRolledBack;
  io_.emit(Log{log::Level::kError,
               fmt::format("{} cannot change: {}{}", fault->group.empty() ? "The topology" : "A group", fault->reason,
                           recoverable ? ". SENTINEL VOTER RECOVER FORCE rebuilds it" : "")});
}

void Sentinel::recover(const std::vector<net::Address>& nodes, Store::Done done) {
  if (!store_->ready()) return refuse(conflict("this sentinel has no topology to recover from"), std::move(done));
  if (view_collector_) return refuse(conflict("a forced recovery is under way"), std::move(done));
  view_collector_ = std::make_unique<ViewCollector>(io_, store_->topology().fleet,
                                                    [this, asked = !nodes.empty(), done = std::move(done)](
                                                        Result<std::vector<ReportedView>, Refusal> reported_views) {
                                                      view_collector_.reset();
                                                      if (!reported_views)
                                                        return done({.refusal = reported_views.error()});
                                                      finish_recovery(reported_views.take(), asked, done);
                                                    });
  for (const net::Address& address : nodes) view_collector_->ask(address, true);
  for (const Group& group : store_->newest().topology.groups) {
    for (const Node& node : group.nodes) {
      if (!group.stock) view_collector_->ask(node.address);
    }
  }
  if (newest_watcher_.seen.version <= store_->topology().version) return;
  for (const net::Address& address : newest_watcher_.nodes) view_collector_->ask(address);
}

void Sentinel::finish_recovery(std::vector<ReportedView> reported_views, bool nodes_were_named,
                               const Store::Done& done) {
  const Topology& held = store_->topology();
  const std::optional<control::StoreFault> fault = store_->fault();
  if (fault && fault->kind != control::StoreFault::Kind::kRolledBack)
    return done({.refusal = conflict("{}", fault->reason)});
  for (const Voter& voter : held.voters) {
    const Peers::Peer* peer = peers_.find(voter.id);
    if (peer == nullptr || !peer->live || peer->hello->version <= held.version) continue;
    return done({.refusal = conflict("the sentinel at {} has seen more of the topology: run the recovery there",
                                     to_string(voter.address))});
  }
  const bool keeps_voters = store_->hears_majority();
  const bool went_back = fault.has_value() || nodes_were_named;
  if (keeps_voters && !went_back && !store_->keys_are_stranded()) {
    return done({.refusal = conflict("a majority of the sentinels can be reached, so none is lost")});
  }
  for (const auto& [name, watch] : groups_) {
    for (const Node& node : watch.group().nodes) {
      const NodeWatch& seen = watch.watch_of(node.id);
      if (watch.group().stock && seen.reachable()) reported_views.push_back({node.address, *seen.status()});
    }
  }
  const auto edit =
      [=, this, reported_views = std::move(reported_views)](const Topology& topology) -> Result<Topology, Refusal> {
    Draft draft{topology, io_.wall()};
    const Version seen = store_->rollback_detector().highest();
    const auto is_ahead = [&](const ReportedView& each) { return each.view && each.view->version > topology.version; };
    // If etcd lost nothing, only the votes on failures were missing.
    const bool rebuilds =
        options_.etcd.empty() || went_back || seen > topology.version || std::ranges::any_of(reported_views, is_ahead);
    draft.version = successor(draft.version);
    if (rebuilds) TRY(reconstruct(draft, reported_views, seen));
    const Voter* self = topology.find_voter(options_.id);
    if (!keeps_voters) draft.voters = {self != nullptr ? *self : Voter{options_.id, options_.address}};
    const std::string what = keeps_voters ? "The topology had gone back, and was rebuilt by force."
                                          : fmt::format("The sentinel at {} was made the only voter, by force.",
                                                        to_string(draft.voters[0].address));
    std::vector<Job> ended;
    for (const Job& job : topology.jobs) {
      const Job* now = draft.jobs.find(job.id);
      if (!job.finished() && now != nullptr && now->finished()) ended.push_back(*now);
    }
    draft.record({.kind = "sentinels_recovered",
                  .severity = Severity::kCritical,
                  .message = what + (rebuilds ? unheard_groups(draft, reported_views) : ""),
                  .ended_jobs = std::move(ended)});
    if (rebuilds) {
      // Watchers take an event as new only if its id is past those of the events that were lost.
      Event event = draft.history.back();
      draft.history.erase(event.id);
      event.id = EventId{number(event.id) + kRecoveryLeap};
      draft.history.put(std::move(event));
    }
    return static_cast<const Topology&>(draft);
  };
  store_->force(edit, done);
}

}  // namespace redoubt::sentinel
