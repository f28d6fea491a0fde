// Findings about a group's outside source, or its former one.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_source(const GroupReport& report, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
