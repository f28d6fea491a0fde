#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_certificates(const FleetState& state, UnixMillis now, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
