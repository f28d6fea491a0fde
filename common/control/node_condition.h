// Reads a node's status as the facts that decide whether it may be promoted.
#pragma once

#include "common/control/node_status.h"
#include "common/topology/promotion.h"

namespace redoubt::control {

// `status` is null unless it is fresh. Whether the node is suspected or would evict is for the caller to add.
topology::NodeCondition condition_of(const topology::Group& group, const topology::Node& node,
                                     const NodeStatus* status);

// Whether the primary has stopped hearing from in-sync replicas that its writes need.
bool is_cut_off(const topology::Group& group, const NodeStatus& primary);

// Whether the replica, once promoted, would evict keys that the primary has room for.
bool would_evict(const NodeStatus& replica, const NodeStatus& primary);

}  // namespace redoubt::control
