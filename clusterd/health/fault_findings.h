// The findings about nodes that answer, yet cannot do their part: broken links, bad disks and slow replicas.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// `promotion` is the event that began the group's epoch, if it was a failover.
void check_faults(const GroupReport& report, const topology::Event* promotion, std::vector<Finding>& findings);
// Whether one of those findings says why this replica is not in sync, so that waiting would not help.
bool is_held_back(const GroupReport& report, const NodeReport& replica);

}  // namespace redoubt::clusterd
