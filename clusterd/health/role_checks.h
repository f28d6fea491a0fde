// Whether a load balancer should send a node the traffic of a primary, or of a replica. An error is a short reason.
#pragma once

#include "clusterd/monitoring/report.h"
#include "common/base/result.h"

namespace redoubt::clusterd {

// By the topology alone.
Status check_recorded_role(const topology::Group& group, const topology::Node& node, bool primary);
// By the node's own word too, so that the check stays right while the sentinels are away. `status` is what it has just
// answered, or null.
Status check_role(const GroupReport& report, const NodeReport& node, bool primary, const control::NodeStatus* status);

}  // namespace redoubt::clusterd
