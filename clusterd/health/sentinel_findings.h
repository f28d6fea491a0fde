// The findings about a sentinel that runs, but would slow a failover down.
#pragma once

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_sentinel_disks(const FleetState& state, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
