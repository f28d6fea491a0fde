// Findings about nodes whose settings differ from those of their group or cluster.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_node_settings(const FleetState& state, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
