// Stock servers that do not, or would not, take the role that the sentinels give them.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_stock_roles(const FleetState& state, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
