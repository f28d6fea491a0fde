#include "server/fleet/membership/handover.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/topology/promotion.h"
#include "server/durability/replication/replication.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

using namespace topology;

namespace {

constexpr Millis kPeriod{100};
constexpr Millis kRedialTime{500};  // Replicas that are alive have connected by then.

bool may_take_over(const Group& group, const Node& node) {
  return node.id != group.primary.node && !objection_by_settings(node);
}

void warn_of(std::string_view obstacle) { log::warn("stopping without a handover: {}", obstacle); }

}  // namespace

Handover::Handover(net::Scheduler& scheduler, Shutdown& shutdown, Replication& replication, Heartbeat& heartbeat,
                   Membership& membership)
    : scheduler_(scheduler),
      replication_(replication),
      heartbeat_(heartbeat),
      membership_(membership),
      timer_(scheduler) {
  shutdown.prelude = this;
  membership.on_view([this](const NodeView&) {
    if (attempt_ && !membership_.role().is_primary()) step();
  });
}

Millis Handover::patience() const { return Seconds(replication_.options.shutdown_timeout_seconds); }

bool Handover::begin(std::function<void()> done) {
  if (!membership_.role().is_primary() || patience() == Millis(0)) return false;
  const Group& group = *membership_.view()->group;
  if (group.nodes.size() == 1) return false;
  const bool has_heir = std::ranges::any_of(group.nodes, [&](const Node& node) { return may_take_over(group, node); });
  if (group.settings.maintenance || !has_heir) {
    warn_of(has_heir ? "the group is in maintenance" : "every replica has priority 0 or is in maintenance");
    return false;
  }
  log::info("handing over before stopping");
  attempt_ = Attempt{.done = std::move(done), .began = scheduler_.now(), .followed = scheduler_.now()};
  timer_.after(Micros(0), [this] { step(); });
  return true;
}

void Handover::cancel() {
  attempt_.reset();
  timer_.cancel();
}

void Handover::step() {
  if (!membership_.role().is_primary()) return end();
  timer_.after(kPeriod, [this] { step(); });
  const Instant now = scheduler_.now();
  const NodeView& view = *membership_.view();
  const Group& group = *view.group;
  const std::vector<Follower> heirs = followers();
  if (!heirs.empty()) attempt_->followed = now;
  if (now - attempt_->followed > kRedialTime) return give_up("no replica that could take over is in touch");
  if (attempt_->unanswered > view.voters.size()) return give_up(attempt_->obstacle);
  if (now - attempt_->began > patience()) return give_up("shutdown-timeout has passed: " + attempt_->obstacle);
  if (asking_) return;

  if (group.switchover) {
    attempt_->obstacle = "the switchover has not finished";
    const auto is_target = [&](const Follower& heir) {
      return heir.is_ready && heir.node->member() == group.switchover->target;
    };
    if (std::ranges::none_of(heirs, is_target)) {
      ask(AbortSwitchover{group.name, group.switchover->id, "its target is out of touch"});
    }
  } else if (!heirs.empty() && heirs.front().is_ready) {
    BeginSwitchover change{.group = group.name, .to = attempt_->refused ? NodeId{} : heirs.front().node->id};
    change.timeout = std::min(change.timeout, patience() / 2);
    ask(change);
  }
}

std::vector<Handover::Follower> Handover::followers() const {
  const Group& group = *membership_.view()->group;
  const Instant oldest = scheduler_.now() - group.settings.down_after;
  std::vector<NodeCondition> conditions(group.nodes.size(), {.answers = false});
  replication_.feeds().for_each([&](const ReplicaFeed& feed) {
    const Node* node = feed.request.member ? group.find(feed.request.member->node) : nullptr;
    if (node == nullptr) return;
    NodeCondition& condition = conditions[static_cast<std::size_t>(node - group.nodes.data())];
    if (condition.answers && !condition.suspected) return;  // It has a better link than this one.
    condition = {.suspected = !feed.online() || feed.last_heard < oldest,
                 .position = Position{group.epoch, feed.acknowledged}};
  });
  std::vector<Follower> found;
  for (const Successor& successor : rank_successors(group, conditions, Occasion::kSwitchover)) {
    // A silent replica is worth waiting for: it may be repeating a long write.
    const bool is_linked = conditions[static_cast<std::size_t>(successor.node - group.nodes.data())].answers;
    if (is_linked && may_take_over(group, *successor.node)) found.push_back({successor.node, successor.is_eligible()});
  }
  return found;
}

void Handover::ask(Change change) {
  asking_ = true;
  heartbeat_.propose(std::move(change), ProposalPace().patience, [this](const std::optional<Refusal>& refusal) {
    asking_ = false;
    if (!attempt_) return;
    const bool unanswered = refusal && refusal->kind == Refusal::Kind::kUnavailable;
    attempt_->unanswered = unanswered ? attempt_->unanswered + 1 : 0;
    attempt_->refused = refusal && !unanswered;
    if (refusal) attempt_->obstacle = refusal->reason;
  });
}

void Handover::give_up(std::string_view reason) {
  warn_of(reason);
  end();
}

void Handover::end() {
  scheduler_.post(std::move(attempt_->done));
  cancel();
}

}  // namespace redoubt::server
