// What a GroupWatch proposes, and when. It acts on the state that it sees, so a review may come at any time.
#include "sentinel/groups/group_watch.h"
#include "sentinel/groups/stock_supervisor.h"

namespace redoubt::sentinel {
namespace {

constexpr Millis kStagger{100};
constexpr Millis kTimeForAChange{1};
constexpr Millis kRestAfterRefusal{50};
// How long a failover that has a candidate waits for the others' offsets. In `sync` they only save a full copy.
constexpr Millis kSyncPatience{100};
constexpr Millis kAsyncPatience{250};
// After a partition, links come back one by one within this time, and the primary's may be the last.
constexpr Millis kTimeToReconnect{400};
constexpr Millis kReportBlockedAfter{500};
constexpr Millis kServingPatience{5000};
constexpr Millis kTimeToAnnounce{3000};
constexpr Millis kLongestAbsenceReview{500};

}  // namespace

bool GroupWatch::reached(Instant deadline) {
  if (io_.now() < deadline) review_.no_later_than(deadline);
  return io_.now() >= deadline;
}

void GroupWatch::review() {
  hear_witnesses();
  weigh_suspicions();
  if (supervisor_) supervisor_->review();
  if (proposing_ || !reached(resting_until_)) return;
  std::optional<Change> change = next_change();
  const std::optional<std::size_t> rank = services_.store.rank();
  if (!change || !rank) return due_.reset();
  if (!due_) due_ = Due{io_.now(), services_.backlog};
  // When a zone is lost, those ahead have many changes to make, and a rival proposer would only slow them.
  const Micros stagger = kStagger + (services_.backlog.use_count() - 2) * kTimeForAChange;
  const bool ours_alone = std::holds_alternative<ReportSteps>(*change);
  if (ours_alone || reached(due_->since + static_cast<int>(*rank) * stagger)) propose(std::move(*change));
}

void GroupWatch::weigh_suspicions() {
  const std::size_t count = suspicions_of(group_.primary).size();
  const std::size_t quorum = services_.store.topology().quorum_of(group_);
  if ((count >= quorum) == outage_.has_value()) return;
  if (outage_) {
    outage_.reset();
    reported_.clear();
    return announcer_.primary_event("-odown");
  }
  outage_ = Outage{.began = primary().suspicion() ? primary().suspected_at() : io_.now(), .agreed = io_.now()};
  for (const auto& [id, watch] : watches_) watch->probe();
  announcer_.primary_event("+odown", fmt::format(" #quorum {}/{}", count, quorum));
}

std::optional<Change> GroupWatch::next_change() {
  std::optional<Change> change = failover();
  if (change && std::holds_alternative<Promote>(*change)) return change;
  if (std::optional<Change> replaced = replacement()) return replaced;
  if (std::optional<Change> drop = asked_drop()) return drop;
  if (std::optional<Change> run = new_run()) return run;
  if (!change) change = overdue_intent();
  if (!change) change = absence();
  if (!change && supervisor_) change = supervisor_->next_change();
  if (!change) change = last_steps();
  return change ? change : new_site();
}

std::optional<Change> GroupWatch::failover() {
  if (!outage_) {
    if (!primary().suspicion()) return std::nullopt;
    if (!reached(primary().suspected_at() + 2 * group_.settings.down_after + kReportBlockedAfter)) return std::nullopt;
    return report(fmt::format("fewer than the {} sentinels of its quorum suspect the primary",
                              services_.store.topology().quorum_of(group_)),
                  {.old_primary = group_.primary_node().address,
                   .advice = "Check that every sentinel is running and can reach the primary, or lower the quorum."});
  }
  Choice choice = choose_successor(group_, observations(true));
  if (supervisor_) supervisor_->explain(choice);
  if (!choice.promote) {
    if (!reached(outage_->agreed + kReportBlockedAfter)) return std::nullopt;
    return report(choice.obstacle, std::move(choice.explanation));
  }
  // A replica that still has its link to a dead primary has more of the stream to read.
  const bool all_final = std::ranges::all_of(watches_, [&](const auto& entry) {
    const NodeWatch& watch = *entry.second;
    // In `async`, a primary that has restarted may be further ahead than any replica.
    if (entry.first == group_.primary.node) return group_.is_sync() || !watch.reachable() || watch.answered();
    if (watch.suspicion()) return true;
    return watch.reachable() && watch.answered() && !(primary().known_dead() && watch.status()->link_up);
  });
  const Millis patience = group_.is_sync() ? kSyncPatience : kAsyncPatience;
  const bool is_hurried = group_.is_adaptive() && group_.is_sync() && !primary().known_dead();
  if (!all_final && !(is_hurried && have_all_answered(outage_->agreed)) && !reached(outage_->agreed + patience)) {
    return std::nullopt;
  }
  if (!primary().known_dead() && !reached(quorum_settled_at())) return std::nullopt;

  Explanation& explanation = choice.promote->explanation = std::move(choice.explanation);
  explanation.decided_by = services_.peers.self();
  explanation.suspicions = suspicions_of(group_.primary);
  explanation.timeout = timeout_of_primary();
  explanation.steps = {
      {"suspected", {}}, {"quorum", outage_->agreed - outage_->began}, {"proposed", io_.now() - outage_->began}};
  return std::move(*choice.promote);
}

// The others may reach a quorum a moment before this sentinel's own wait ends.
std::optional<Timeout> GroupWatch::timeout_of_primary() const {
  if (primary().suspicion()) return primary().timeout();
  const SentinelId first = suspicions_of(group_.primary).front().sentinel;
  return services_.peers.find(first)->suspects.nodes.find(group_.primary.node)->timeout;
}

// Or have had the time for that.
bool GroupWatch::have_all_answered(Instant asked) {
  return std::ranges::all_of(watches_, [&](const auto& entry) {
    const NodeWatch& watch = *entry.second;
    return watch.suspicion() || watch.answered() || reached(asked + watch.time_to_answer());
  });
}

// When a quorum of those that suspect the primary will have been in touch for long enough to have found it too.
Instant GroupWatch::quorum_settled_at() const {
  std::vector<Instant> times;
  for (const Suspicion& suspicion : suspicions_of(group_.primary)) {
    const Peers::Peer* peer = services_.peers.find(suspicion.sentinel);
    times.push_back(peer != nullptr && peer->returned ? *peer->returned + kTimeToReconnect : Instant());
  }
  std::ranges::sort(times);
  return times.at(services_.store.topology().quorum_of(group_) - 1);
}

std::optional<Change> GroupWatch::report(const std::string& obstacle, Explanation explanation) {
  if (obstacle == reported_) return std::nullopt;
  explanation.decided_by = services_.peers.self();
  explanation.suspicions = suspicions_of(group_.primary);
  if (services_.store.has_majority()) return ReportBlocked{group_.name, group_.epoch, obstacle, std::move(explanation)};
  return std::nullopt;
}

std::optional<Change> GroupWatch::new_run() {
  const Topology& topology = services_.store.topology();
  for (const auto& [id, watch] : watches_) {
    if (!watch->reachable()) continue;
    const control::NodeStatus& status = *watch->status();
    const Node& node = watch->node();
    if (watch->in_recorded_run() && status.announced == node.announced) continue;
    const bool blank = status.managed && status.fleet.empty() && !status.loading && !status.holds_data;
    // The real directory, after a start on an empty mount.
    const bool returns = status.home == group_id(topology.fleet, group_) && topology.group_of(status.node) == nullptr;
    // Where addresses are handed out anew, the member may be about to announce itself from another.
    const bool may_have_moved = status.node != id && node.site && node.site->announces;
    if (blank && may_have_moved && !reached(watch->answering_since() + kTimeToAnnounce)) continue;
    if (status.node == id || blank || returns)
      return RecordRun{group_.name, node.member(), {status.node, status.run}, status.announced};
  }
  return std::nullopt;
}

std::optional<Change> GroupWatch::new_site() const {
  if (!services_.store.topology().is_upgraded()) return std::nullopt;
  for (const auto& [id, watch] : watches_) {
    const Node& node = watch->node();
    if (!watch->reachable() || !watch->in_recorded_run()) continue;
    const std::optional<Site>& site = watch->status()->site;
    if (site && site != node.site) return LocateNode{group_.name, node.member(), node.address, site};
  }
  return std::nullopt;
}

std::optional<Change> GroupWatch::absence() {
  const Topology& topology = services_.store.topology();
  if (group_.is_sync() || group_.stock || group_.nodes.size() == 1 || !topology.is_upgraded()) return std::nullopt;
  reached(io_.now() + std::min(group_.settings.down_after, kLongestAbsenceReview));
  std::vector<NodeObservation> seen = observations(false);
  for (std::size_t i = 0; i < seen.size(); ++i) {
    seen[i].suspected = suspicions_of(group_.nodes[i].member()).size() >= topology.quorum_of(group_);
  }
  return absences_.review(group_, seen, io_.now());
}

std::optional<Change> GroupWatch::overdue_intent() {
  if (group_.switchover && reached(switchover_seen_ + group_.switchover->timeout)) {
    return AbortSwitchover{group_.name, group_.switchover->id,
                           fmt::format("the target had not caught up after {} ms", group_.switchover->timeout.count())};
  }
  const std::vector<MoveIntent>& moves = services_.store.topology().moves;
  std::erase_if(moves_,
                [&](const auto& clock) { return std::ranges::count(moves, clock.first, &MoveIntent::id) == 0; });
  std::optional<Change> first;
  for (const MoveIntent& move : moves) {
    if (move.source != group_.name) continue;
    std::optional<Change> abort = overdue_move(move);  // Asked of every move, since it also keeps their clocks.
    if (!first) first = std::move(abort);
  }
  return first;
}

std::optional<Change> GroupWatch::overdue_move(const MoveIntent& move) {
  MoveClock& clock = moves_.try_emplace(move.id, MoveClock{.progressed = io_.now()}).first->second;
  if (move.paused) clock.progressed = io_.now();
  for (const MoveReport& report : primary().status() ? primary().status()->moves : std::vector<MoveReport>()) {
    if (report.id != move.id) continue;
    if (std::exchange(clock.bytes, report.bytes_moved) != report.bytes_moved) clock.progressed = io_.now();
    clock.holding_since = report.holding ? clock.holding_since.value_or(io_.now()) : std::optional<Instant>();
  }
  const Options& options = services_.options;
  if (clock.holding_since && reached(*clock.holding_since + options.move_hold_timeout)) {
    return AbortMove{move.id, fmt::format("its source held commands for {} ms", options.move_hold_timeout.count())};
  }
  if (!reached(clock.progressed + options.move_stall_timeout)) return std::nullopt;
  return AbortMove{move.id, fmt::format("it made no progress for {} ms", options.move_stall_timeout.count())};
}

std::optional<Change> GroupWatch::last_steps() {
  if (!steps_) return std::nullopt;
  if (steps_->epoch != group_.epoch) return *steps_;
  if (steps_->steps.back().name != "serving" && announcer_.primary_serves()) {
    steps_->steps.push_back({"serving", io_.now() - steps_began_});
  }
  // Not at once: the group's own changes, which writes may be waiting for, should have the next round.
  const Step& last = steps_->steps.back();
  const Millis wait = last.name == "serving" ? kRestAfterRefusal : kServingPatience;
  if (!reached(steps_began_ + last.elapsed + wait)) return std::nullopt;
  return *steps_;
}

void GroupWatch::propose(Change change) {
  std::optional<ReportSteps> steps;
  const Instant began = outage_ ? outage_->began : unfit_since_.value_or(io_.now());
  std::string obstacle;
  std::shared_ptr<const void> load;
  if (const auto* promote = std::get_if<Promote>(&change); promote != nullptr) {
    steps = ReportSteps{group_.name, successor(group_.epoch), promote->explanation.steps};
    load = services_.members.expect_primary(group_.find(promote->candidate.node)->host());
    if (!outage_ || !std::exchange(outage_->proposed, true)) announcer_.attempt(*group_.find(promote->candidate.node));
  } else if (const auto* blocked = std::get_if<ReportBlocked>(&change)) {
    obstacle = blocked->reason;
  } else if (std::holds_alternative<ReportSteps>(change)) {
    steps_.reset();
  }
  proposing_ = std::make_shared<GroupWatch*>(this);
  auto done = [this, alive = std::weak_ptr(proposing_), steps, began, obstacle, load](const control::Outcome& outcome) {
    if (alive.expired()) return;
    proposing_.reset();
    due_.reset();
    review_.soon();
    if (!obstacle.empty() && (!outcome.refusal || outcome.refusal->kind == Refusal::Kind::kConflict)) {
      reported_ = obstacle;
      if (outage_) announcer_.primary_event("-failover-abort-no-good-slave");
    } else if (outcome.refusal && outcome.refusal->kind != Refusal::Kind::kStale) {
      io_.emit(
          Log{log::Level::kDebug, fmt::format("A change to {} was refused: {}", group_.name, outcome.refusal->reason)});
    }
    if (outcome.refusal) {
      resting_until_ = io_.now() + (outcome.refusal->kind == Refusal::Kind::kStale ? Millis(5) : kRestAfterRefusal);
    } else if (steps) {
      steps_ = steps;
      steps_began_ = began;
      steps_->steps.push_back({"committed", io_.now() - began});
    }
  };
  services_.store.submit(control::Propose{.change = std::move(change)}, Store::Route::kDirect, std::move(done));
}

}  // namespace redoubt::sentinel
