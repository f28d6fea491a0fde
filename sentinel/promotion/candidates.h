// What every choice of a primary asks about a group's nodes, and how the choice is explained.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/topology/promotion.h"
#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

NodeCondition condition_of(const Group& group, const Node& node, const NodeObservation& observation);
bool answers(const Group& group, const Node& node, const NodeObservation& observation);
// Its data is this group's, whole up to its position, and not from a history that the group has left.
bool has_copy(const Group& group, const Node& node, const NodeObservation& observation);
bool is_recorded(const Group& group, const Node& node, const NodeObservation& observation);
// It holds every acknowledged write: it is in its recorded run, or its files prove that they hold all of that run.
bool is_whole(const Group& group, const Node& node, const NodeObservation& observation);
std::size_t index_of(const Group& group, const NodeId& node);
std::vector<Successor> rank_nodes(const Group& group, std::span<const NodeObservation> observations, Occasion occasion);
// In the group's order. Those that a failover rules out have their reason, and the others none yet.
std::vector<Candidate> list_candidates(const Group& group, std::span<const NodeObservation> observations);
// Picks the best-ranked of the candidates that have no reason to lose yet, and gives each of them its reason.
const Candidate* elect(const Group& group, std::span<const Successor> ranking, std::vector<Candidate>& candidates);
Choice promotion(const Group& group, const Candidate& winner, Promote::Basis basis, const Explanation& explanation);
Choice blocked(std::string obstacle, std::string advice, Explanation explanation);

}  // namespace redoubt::sentinel
