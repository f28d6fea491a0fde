// The advice to lease the reads of a group in which they mostly wait on distance.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

void check_reads(const GroupReport& report, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
