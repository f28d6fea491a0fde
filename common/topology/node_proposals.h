// The changes that a node may propose. Any other is refused, so a new kind of change is closed to nodes until it is
// listed in node_proposals.cpp.
#pragma once

#include "common/topology/change.h"

namespace redoubt::topology {

// Refuses a change that is not for nodes, or that concerns a group which `node` is not in.
Verdict check_node_may_propose(const Topology& topology, const NodeId& node, const Change& change);

}  // namespace redoubt::topology
