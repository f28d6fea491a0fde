// Whether an orchestrator that restarts nodes one at a time may go on from this one. No clock, socket or disk.
// A member is ready while it holds its group's data and the group can spare a node, or has all that it ever will.
#pragma once

#include "common/base/result.h"
#include "common/control/node_status.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

// `view` is the last that the node has applied, in any run, or null. `followers` counts a primary's replicas that have
// their copy and follow it. The error says why the node is not ready.
Status check_ready(const control::NodeStatus& status, const topology::NodeView* view, std::size_t followers);

}  // namespace redoubt::server
