#include "sentinel/promotion/choice.h"

#include "sentinel/promotion/candidates.h"
#include "sentinel/promotion/restart_recovery.h"

namespace redoubt::sentinel {

Choice choose_successor(const Group& group, std::span<const NodeObservation> observations) {
  Explanation explanation{.old_primary = group.primary_node().address,
                          .candidates = list_candidates(group, observations)};
  if (group.settings.maintenance) {
    return blocked("it is in maintenance", "End the group's maintenance, or force a promotion.", explanation);
  }
  if (!group.is_sync() && !group.stock) {
    if (std::optional<Choice> choice = prefer_restarted_primary(group, observations, explanation)) return *choice;
  }
  const std::vector<Successor> ranking = rank_nodes(group, observations, Occasion::kFailover);
  if (const Candidate* winner = elect(group, ranking, explanation.candidates)) {
    if (!group.is_sync()) explanation.may_lose = "writes that the old primary had not yet sent to the new one";
    Choice choice = promotion(group, *winner, Promote::Basis::kFailover, explanation);
    for (std::size_t i = 0; i < observations.size(); ++i) {
      if (observations[i].suspected && group.nodes[i].id != winner->node)
        choice.promote->suspected.push_back(group.nodes[i].id);
    }
    return choice;
  }
  if (std::optional<Choice> choice = recover(group, observations, explanation)) return *choice;
  return blocked(group.nodes.size() == 1 ? "it has no replica" : "no replica can be promoted without losing writes",
                 group.nodes.size() == 1 ? "Start the primary again."
                                         : "Start the primary or an eligible replica again, or force the promotion of "
                                           "another node and accept the loss.",
                 explanation);
}

Verdict check_removal(const Group& group, std::span<const NodeObservation> observations, const NodeId& node) {
  const Node* leaving = group.find(node);
  const NodeObservation& primary = observations[index_of(group, group.primary.node)];
  const bool serves = primary.status && !primary.suspected && primary.status->run == group.primary.run;
  if (leaving == nullptr || node == group.primary.node || group.stock || serves) return {};
  const NodeObservation& own = observations[index_of(group, node)];
  if (answers(group, *leaving, own) && !own.status->holds_data) return {};
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Node& other = group.nodes[i];
    if (other.id == node || !has_copy(group, other, observations[i])) continue;
    if (is_whole(group, other, observations[i])) return {};
    if (!is_recorded(group, other, observations[i]) || !observations[i].status->holds_data) continue;
    if (!answers(group, *leaving, own) || observations[i].status->position >= own.status->position) return {};
  }
  return conflict(
      "the primary of '{}' does not serve, and {} may be the last holder of its data: promote that node, or "
      "remove it by force",
      group.name, to_string(leaving->address));
}

Verdict check_target(const Group& group, std::span<const NodeObservation> observations, const NodeId& node) {
  const Node* target = group.find(node);
  if (target == nullptr) return {};
  const NodeCondition condition = condition_of(group, *target, observations[index_of(group, node)]);
  const std::optional<Objection> objection = objection_to(group, *target, condition, Occasion::kNamedSwitchover);
  return objection ? refuse_promotion(*target, *objection) : Verdict();
}

std::optional<NodeId> choose_target(const Group& group, std::span<const NodeObservation> observations) {
  const Successor best = rank_nodes(group, observations, Occasion::kSwitchover).front();
  return best.is_eligible() ? std::optional(best.node->id) : std::nullopt;
}

}  // namespace redoubt::sentinel
