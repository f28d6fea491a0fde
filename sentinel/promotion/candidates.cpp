#include "sentinel/promotion/candidates.h"

#include <algorithm>

namespace redoubt::sentinel {

bool answers(const Node& node, const NodeObservation& observation) {
  return observation.status && Member{observation.status->node, observation.status->run} == node.member() &&
         !observation.status->loading;
}

std::string_view barred(const Node& node, const NodeObservation& observation) {
  if (node.priority == 0) return "its priority is 0";
  if (observation.would_evict) return "its maxmemory is lower than the primary's, so it would evict keys";
  return node.maintenance ? "it is in maintenance" : "";
}

bool has_copy(const Group& group, const Node& node, const NodeObservation& observation) {
  if (!answers(node, observation) || !observation.status->has_copy) return false;
  const control::NodeStatus& status = *observation.status;
  if (!status.home.empty() && status.home != group_id(status.fleet, group.name, group.created)) return false;
  return status.position.epoch <= group.epoch && !group.has_left_behind(status.position);
}

static bool lacks_moved_slots(const Node& node, const NodeObservation& observation) {
  return node.must_reach && observation.status->position < *node.must_reach;
}

bool is_recorded(const Group& group, const Node& node, const NodeObservation& observation) {
  if (group.record_of(node.id) != nullptr) return true;
  return !group.is_sync() && !node.out_of_touch && has_copy(group, node, observation) &&
         !lacks_moved_slots(node, observation);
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

// Why the node cannot succeed the primary in the ordinary way; empty if it can.
static std::string_view flaw_of(const Group& group, const Node& node, const NodeObservation& observation) {
  if (node.id == group.primary.node) return "it is the old primary";
  if (!observation.status) return "it did not answer";
  if (!answers(node, observation)) return "it has only just restarted";
  if (!barred(node, observation).empty()) return barred(node, observation);
  if (group.is_sync() && !group.is_in_sync(node.member())) return "it is not in the in-sync set";
  if (!group.stock && !observation.status->has_copy && observation.status->followed)
    return "it failed to apply the stream";
  if (group.is_sync()) return "";
  if (!observation.status->has_copy) return "it has not finished a first copy";
  if (!observation.status->followed) return "it has not followed the primary since it started";
  if (!group.stock && !has_copy(group, node, observation))
    return "its data is from before a forced promotion or a recovery";
  if (node.out_of_touch) return "it was out of touch long before the failure";
  if (lacks_moved_slots(node, observation)) return "it lacks slots that were moved here";
  return "";
}

std::vector<Candidate> list_candidates(const Group& group, std::span<const NodeObservation> observations) {
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < group.nodes.size(); ++i) {
    const Node& node = group.nodes[i];
    candidates.push_back({.node = node.id,
                          .address = node.address,
                          .priority = node.priority,
                          .reason = std::string(flaw_of(group, node, observations[i]))});
    if (answers(node, observations[i])) candidates.back().position = observations[i].status->position;
  }
  return candidates;
}

std::string_view handicap_of(const control::NodeStatus& status) {
  if (status.disk_failing) return "it cannot write to its disk";
  return status.overfull ? "its maxmemory is too small for the data" : "";
}

void pass_over_the_handicapped(std::vector<Candidate>& candidates, std::span<const NodeObservation> observations) {
  bool has_other = false;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    has_other = has_other || (candidates[i].reason.empty() && handicap_of(*observations[i].status).empty());
  }
  for (std::size_t i = 0; has_other && i < candidates.size(); ++i) {
    if (candidates[i].reason.empty()) candidates[i].reason = handicap_of(*observations[i].status);
  }
}

const Candidate* elect(std::vector<Candidate>& candidates, bool priority_first) {
  const auto beats = [&](const Candidate& a, const Candidate& b) {
    if (a.priority != b.priority && (priority_first || a.position == b.position)) return a.priority < b.priority;
    return a.position > b.position;
  };
  Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (candidate.reason.empty() && (best == nullptr || beats(candidate, *best))) best = &candidate;
  }
  if (best == nullptr) return nullptr;
  best->chosen = true;
  best->reason = "no eligible node is further ahead";
  for (Candidate& loser : candidates) {
    if (!loser.reason.empty()) continue;
    loser.reason = loser.position < best->position   ? "it is behind the chosen node"
                   : loser.priority > best->priority ? "the chosen node has a better priority"
                                                     : "it is level with the chosen node, which is listed first";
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
