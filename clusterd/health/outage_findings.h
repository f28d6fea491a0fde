#pragma once

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// Adds one finding for each zone or host that is down, and takes out the warnings that are only its effects.
// Also reports hosts that are in maintenance.
void name_outages(const FleetState& state, const HostMap& map, UnixMillis now, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
