#include "sentinel/watch/choice.h"

#include <algorithm>
#include <functional>

namespace redoubt::sentinel {
namespace {

bool answers(const Node& node, const Sight& sight) {
  return sight.status && Member{sight.status->node, sight.status->run} == node.member() && !sight.status->loading;
}

std::string_view barred(const Node& node) {
  if (node.priority == 0) return "its priority is 0";
  return node.maintenance ? "it is in maintenance" : "";
}

// Why the node cannot succeed the primary in the ordinary way; empty if it can.
std::string_view flaw_of(const Group& group, const Node& node, const Sight& sight) {
  if (node.id == group.primary.node) return "it is the old primary";
  if (!sight.status) return "it did not answer";
  if (!answers(node, sight)) return "it has only just restarted";
  if (!barred(node).empty()) return barred(node);
  if (group.is_sync()) return group.is_in_sync(node.member()) ? "" : "it is not in the in-sync set";
  if (!sight.status->has_copy) return "it has not finished a first copy";
  if (!sight.status->followed) return "it has not followed the primary since it started";
  if (node.must_reach && sight.status->position < *node.must_reach) return "it lacks slots that were moved here";
  return "";
}

std::vector<Candidate> list_candidates(const Group& group, std::span<const Sight> sights) {
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < group.nodes.size(); ++i) {
    const Node& node = group.nodes[i];
    candidates.push_back({.node = node.id,
                          .address = node.address,
                          .priority = node.priority,
                          .reason = std::string(flaw_of(group, node, sights[i]))});
    if (answers(node, sights[i])) candidates.back().position = sights[i].status->position;
  }
  return candidates;
}

// Picks among the candidates that have no reason to lose yet, and gives each of them its reason.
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

// Every recorded node is back with all that it ever confirmed.
bool recorded_nodes_are_intact(const Group& group, std::span<const Sight> sights) {
  return group.is_sync() && std::ranges::all_of(group.in_sync, [&](const Member& member) {
           const Node* node = group.find(member.node);
           if (node == nullptr) return false;
           const Sight& sight = sights[static_cast<std::size_t>(node - group.nodes.data())];
           return answers(*node, sight) && sight.status->fsync_always && sight.status->has_copy;
         });
}

// The primary has restarted, and no replica can take over in the ordinary way.
Choice recover(const Group& group, std::span<const Sight> sights, Explanation explanation) {
  std::vector<Candidate>& candidates = explanation.candidates;
  const bool intact = recorded_nodes_are_intact(group, sights);
  const auto counts = [&](const Candidate& candidate) {
    // A stock primary serves again as soon as it is back, whatever is decided here.
    if (group.stock) return candidate.node == group.primary.node;
    return !intact || std::ranges::find(group.in_sync, candidate.node, &Member::node) != group.in_sync.end();
  };
  std::optional<Position> furthest;
  std::vector<NodeId> holders;  // Of data whose position is not known.
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (!counts(candidates[i])) continue;
    if (!answers(group.nodes[i], sights[i])) {
      return blocked(fmt::format("its primary restarted, and {} may hold newer data but does not answer",
                                 to_string(candidates[i].address)),
                     "Start that node or remove it, or force the promotion of another and accept the loss.",
                     explanation);
    }
    if (sights[i].status->has_copy) furthest = std::max(furthest, candidates[i].position);
    if (sights[i].status->holds_data) holders.push_back(candidates[i].node);
  }
  if (!furthest && holders.size() > 1) {
    return blocked("its primary restarted, and several nodes hold data that cannot be compared",
                   "Force the promotion of the node whose data is right.", explanation);
  }
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    Candidate& candidate = candidates[i];
    const bool has_it_all = furthest ? counts(candidate) && sights[i].status->has_copy && candidate.position == furthest
                                     : holders.empty() || holders.front() == candidate.node;
    if (group.stock && !counts(candidate)) continue;
    if (!has_it_all) {
      candidate.reason = counts(candidate) ? "another node holds data that it lacks" : "it is not in the in-sync set";
    } else {
      candidate.reason = candidate.node == group.primary.node ? "" : barred(group.nodes[i]);
    }
  }
  const Candidate* winner = elect(candidates, false);
  if (winner == nullptr) {
    return blocked("the node with the newest data has priority 0 or is in maintenance",
                   "Make that node eligible, or force a promotion.", explanation);
  }
  if (!intact) {
    explanation.may_lose = furthest || !holders.empty() ? "writes that no node had saved to disk before restarting"
                                                        : "all data, since every node came back empty";
  }
  return promotion(group, *winner, Promote::Basis::kRecovery, explanation);
}

}  // namespace

Choice choose_successor(const Group& group, std::span<const Sight> sights) {
  Explanation explanation{.old_primary = group.primary_node().address, .candidates = list_candidates(group, sights)};
  if (group.settings.maintenance) {
    return blocked("it is in maintenance", "End the group's maintenance, or force a promotion.", explanation);
  }
  // Stock Sentinel lets priority outrank the offset, and those who run stock servers rely on that.
  if (const Candidate* winner = elect(explanation.candidates, group.stock.has_value())) {
    if (!group.is_sync()) explanation.may_lose = "writes that the old primary had not yet sent to the new one";
    Choice choice = promotion(group, *winner, Promote::Basis::kFailover, explanation);
    for (std::size_t i = 0; i < sights.size(); ++i) {
      if (sights[i].suspected && group.nodes[i].id != winner->node)
        choice.promote->suspected.push_back(group.nodes[i].id);
    }
    return choice;
  }
  if (group.primary_node().run != group.primary.run) return recover(group, sights, std::move(explanation));
  return blocked(group.nodes.size() == 1 ? "it has no replica" : "no replica can be promoted without losing writes",
                 group.nodes.size() == 1 ? "Start the primary again."
                                         : "Start the primary or an eligible replica again, or force the promotion of "
                                           "another node and accept the loss.",
                 explanation);
}

std::optional<NodeId> choose_target(const Group& group, std::span<const Sight> sights) {
  std::vector<Candidate> candidates = list_candidates(group, sights);
  for (std::size_t i = 0; i < sights.size(); ++i) {
    if (sights[i].status && !sights[i].status->link_up && !group.is_sync()) candidates[i].reason = "its link is down";
  }
  // The target will catch up, so its priority says more than an offset that is already out of date.
  const Candidate* winner = elect(candidates, true);
  return winner != nullptr ? std::optional(winner->node) : std::nullopt;
}

}  // namespace redoubt::sentinel
