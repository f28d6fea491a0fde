// The findings about the topology's store and format, and about directories that were copied.
#pragma once

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// True if a fault of the store, or its loss, is what stops the fleet, so that the sentinels need no finding of their
// own.
bool check_store(const FleetState& state, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
