// What every choice of a primary asks about a group's nodes, and how the best of them is picked.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

bool answers(const Node& node, const NodeObservation& observation);
std::string_view barred(const Node& node, const NodeObservation& observation);
// Its data is this group's, whole up to its position, and not from a history that the group has left.
bool has_copy(const Group& group, const Node& node, const NodeObservation& observation);
bool is_recorded(const Group& group, const Node& node, const NodeObservation& observation);
// It holds every acknowledged write: it is still in its recorded run, or its files prove that they hold all of that
// run.
bool is_whole(const Group& group, const Node& node, const NodeObservation& observation);
std::size_t index_of(const Group& group, const NodeId& node);
std::vector<Candidate> list_candidates(const Group& group, std::span<const NodeObservation> observations);
// Why the node would refuse writes as a primary; empty if it would not.
std::string_view handicap_of(const control::NodeStatus& status);
void pass_over_the_handicapped(std::vector<Candidate>& candidates, std::span<const NodeObservation> observations);
// Picks among the candidates that have no reason to lose yet, and gives each of them its reason.
const Candidate* elect(std::vector<Candidate>& candidates, bool priority_first);
Choice promotion(const Group& group, const Candidate& winner, Promote::Basis basis, const Explanation& explanation);
Choice blocked(std::string obstacle, std::string advice, Explanation explanation);

}  // namespace redoubt::sentinel
