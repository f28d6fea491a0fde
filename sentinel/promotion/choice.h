// Whom to promote, and why. Pure functions of a group and of what is known of its nodes.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "common/control/node_status.h"
#include "common/topology/group_changes.h"

namespace redoubt::sentinel {

using namespace topology;

// One for each of the group's nodes, in their order.
struct NodeObservation {
  std::optional<control::NodeStatus> status;  // Only if it is fresh.
  bool suspected = false;
  bool would_evict = false;   // Much of what the primary held, since its own maxmemory is lower.
  std::size_t host_load = 0;  // See NodeCondition.
};

struct Choice {
  std::optional<Promote> promote;
  std::string obstacle;  // If nobody can be promoted.
  Explanation explanation;
};

// For a group whose primary is agreed to be down.
Choice choose_successor(const Group& group, std::span<const NodeObservation> observations);

// Refuses if the node may hold data that no other does.
Verdict check_removal(const Group& group, std::span<const NodeObservation> observations, const NodeId& node);
// Refuses a switchover to a node that could not serve what the primary does.
Verdict check_target(const Group& group, std::span<const NodeObservation> observations, const NodeId& node);
// The best target of a switchover, if any node will do.
std::optional<NodeId> choose_target(const Group& group, std::span<const NodeObservation> observations);

}  // namespace redoubt::sentinel
