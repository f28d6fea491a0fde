#pragma once

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// Reports each host and zone that holds so much of a group, or so many sentinels, that its loss would do harm.
// Harm that comes from what is down already, or from a group's settings, has other findings.
void check_spread(const FleetState& state, const HostMap& map, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
