// The findings about what repair cannot do by itself, what spares hold, and what a balance would improve.
#pragma once

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_placement(const FleetState& state, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
