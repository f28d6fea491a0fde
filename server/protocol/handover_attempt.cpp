#include "server/protocol/handover_attempt.h"

#include <algorithm>
#include <vector>

#include "common/topology/promotion.h"

namespace redoubt::server {

using namespace topology;

namespace {

constexpr Millis kRedialTime{500};  // Replicas that are alive have connected by then.

bool may_take_over(const Group& group, const Node& node) {
  return node.id != group.primary.node && !objection_by_settings(node);
}

// Best first. Those that are not eligible yet are worth waiting for: a silent one may be repeating a long write.
std::vector<Successor> linked_successors(const Group& group, std::span<const HandoverAttempt::Replica> replicas,
                                         Instant now) {
  std::vector<NodeCondition> conditions(group.nodes.size(), {.answers = false});
  const auto condition_of = [&](const Node* node) -> NodeCondition& {
    return conditions[static_cast<std::size_t>(node - group.nodes.data())];
  };
  for (const HandoverAttempt::Replica& replica : replicas) {
    const Node* node = group.find(replica.node);
    if (node == nullptr) continue;
    NodeCondition& condition = condition_of(node);
    if (condition.answers && !condition.suspected) continue;  // It has a better link than this one.
    condition = {.suspected = !replica.online || replica.last_heard < now - group.settings.down_after,
                 .position = Position{group.epoch, replica.acknowledged}};
  }
  std::vector<Successor> successors = rank_successors(group, conditions, Occasion::kSwitchover);
  std::erase_if(successors, [&](const Successor& each) {
    return !condition_of(each.node).answers || !may_take_over(group, *each.node);
  });
  return successors;
}

}  // namespace

std::optional<std::string_view> obstacle_to_handover(const Group& group) {
  if (std::ranges::none_of(group.nodes, [&](const Node& node) { return may_take_over(group, node); })) {
    return "every replica has priority 0 or is in maintenance";
  }
  if (group.settings.maintenance) return "the group is in maintenance";
  return std::nullopt;
}

HandoverAttempt::Step HandoverAttempt::on_tick(const NodeView& view, std::span<const Replica> replicas, Millis timeout,
                                               Instant now) {
  const Group& group = *view.group;
  const std::vector<Successor> successors = linked_successors(group, replicas, now);
  if (!successors.empty()) successor_seen_ = now;
  if (now - successor_seen_ > kRedialTime) return {.give_up = "no replica that could take over is in touch"};
  if (unanswered_ > view.voters.size()) return {.give_up = obstacle_};
  if (now - began_ > timeout) return {.give_up = "shutdown-timeout has passed: " + obstacle_};
  if (awaits_answer_) return {};

  Step step;
  if (group.switchover) {
    obstacle_ = "the switchover has not finished";
    const auto is_target = [&](const Successor& each) {
      return each.is_eligible() && each.node->member() == group.switchover->target;
    };
    if (std::ranges::none_of(successors, is_target)) {
      step.propose = AbortSwitchover{group.name, group.switchover->id, "its target is out of touch"};
    }
  } else if (!successors.empty() && successors.front().is_eligible()) {
    BeginSwitchover change{.group = group.name, .to = refused_ ? NodeId{} : successors.front().node->id};
    change.timeout = std::min(change.timeout, timeout / 2);
    step.propose = std::move(change);
  }
  awaits_answer_ = step.propose.has_value();
  return step;
}

void HandoverAttempt::on_answer(const std::optional<Refusal>& refusal) {
  awaits_answer_ = false;
  const bool unanswered = refusal && refusal->kind == Refusal::Kind::kUnavailable;
  unanswered_ = unanswered ? unanswered_ + 1 : 0;
  refused_ = refusal && !unanswered;
  if (refusal) obstacle_ = refusal->reason;
}

}  // namespace redoubt::server
