#include "sentinel/promotion/candidates.h"

#include <algorithm>

#include "common/control/node_condition.h"

namespace redoubt::sentinel {
namespace {

std::string_view why_passed_over(const Group& group, const Candidate& other, const Candidate& chosen) {
  if (other.position < chosen.position) return "it is behind the chosen node";
  if (other.priority > chosen.priority) return "the chosen node has a better priority";
  const auto is_in_preferred_zone = [&](const Candidate& candidate) {
    return !group.settings.primary_zone.empty() && group.find(candidate.node)->zone() == group.settings.primary_zone;
  };
  if (is_in_preferred_zone(chosen) && !is_in_preferred_zone(other)) return "the chosen node is in the preferred zone";
  return index_of(group, chosen.node) < index_of(group, other.node)
             ? "it is level with the chosen node, which is listed first"
             : "it is level with the chosen node, whose host is the better place for a primary";
}

}  // namespace

NodeCondition condition_of(const Group& group, const Node& node, const NodeObservation& observation) {
  NodeCondition condition = control::condition_of(group, node, observation.status ? &*observation.status : nullptr);
  condition.suspected = observation.suspected;
  condition.would_evict = observation.would_evict;
  condition.host_load = observation.host_load;
  return condition;
}

bool answers(const Group& group, const Node& node, const NodeObservation& observation) {
  const NodeCondition condition = condition_of(group, node, observation);
  return condition.answers && !condition.restarted;
}

bool has_copy(const Group& group, const Node& node, const NodeObservation& observation) {
  const NodeCondition condition = condition_of(group, node, observation);
  return condition.answers && !condition.restarted && condition.has_copy && !condition.other_history;
}

bool is_recorded(const Group& group, const Node& node, const NodeObservation& observation) {
  if (group.record_of(node.id) != nullptr) return true;
  return !group.is_sync() && !objection_by_record(group, node) && has_copy(group, node, observation) &&
         !lacks_moved_slots(node, observation.status->position);
}

bool is_whole(const Group& group, const Node& node, const NodeObservation& observation) {
  const Member* record = group.record_of(node.id);
  if (record == nullptr || !has_copy(group, node, observation)) return false;
  if (record->run == node.run) return node.id != group.primary.node;
  return std::ranges::count(observation.status->proves, record->run) > 0;
}

std::size_t index_of(const Group& group, const NodeId& node) {
  return static_cast<std::size_t>(group.find(node) - group.nodes.data());
}

std::vector<Successor> rank_nodes(const Group& group, std::span<const NodeObservation> observations,
                                  Occasion occasion) {
  std::vector<NodeCondition> conditions;
  for (std::size_t i = 0; i < group.nodes.size(); ++i) {
    conditions.push_back(condition_of(group, group.nodes[i], observations[i]));
  }
  return rank_successors(group, conditions, occasion);
}

std::vector<Candidate> list_candidates(const Group& group, std::span<const NodeObservation> observations) {
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < group.nodes.size(); ++i) {
    const Node& node = group.nodes[i];
    const NodeCondition condition = condition_of(group, node, observations[i]);
    candidates.push_back(
        {.node = node.id, .address = node.address, .position = condition.position, .priority = node.priority});
    if (const auto objection = objection_to(group, node, condition, Occasion::kFailover)) {
      candidates.back().reason = objection == Objection::kPrimary ? "it is the old primary" : describe(*objection);
    }
  }
  return candidates;
}

const Candidate* elect(const Group& group, std::span<const Successor> ranking, std::vector<Candidate>& candidates) {
  const Candidate* best = nullptr;
  bool best_is_handicapped = false;
  for (const Successor& successor : ranking) {
    Candidate& candidate = candidates[index_of(group, successor.node->id)];
    if (!candidate.reason.empty()) continue;
    if (successor.objection) {
      candidate.reason = describe(*successor.objection);
    } else if (best == nullptr) {
      best = &candidate;
      best_is_handicapped = successor.handicap.has_value();
      candidate.chosen = true;
      candidate.reason = "no eligible node is further ahead";
    } else if (successor.handicap && !best_is_handicapped) {
      candidate.reason = describe(*successor.handicap);
    } else {
      candidate.reason = why_passed_over(group, candidate, *best);
    }
  }
  return best;
}

Choice promotion(const Group& group, const Candidate& winner, Promote::Basis basis, const Explanation& explanation) {
  return {.promote = Promote{.group = group.name,
                             .epoch = group.epoch,
                             .candidate = group.find(winner.node)->member(),
                             .basis = basis,
                             .revision = group.revision},
          .explanation = explanation};
}

Choice blocked(std::string obstacle, std::string advice, Explanation explanation) {
  explanation.advice = std::move(advice);
  return {.obstacle = std::move(obstacle), .explanation = std::move(explanation)};
}

}  // namespace redoubt::sentinel
