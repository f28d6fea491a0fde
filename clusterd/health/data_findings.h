// The findings about a group's data: what it may have lost, what its nodes have set aside, and who cannot hold it.
#pragma once

#include <vector>

#include "clusterd/health/health.h"

namespace redoubt::clusterd {

// `promotion` is the event that began the group's epoch, if it was a failover.
void check_data(const GroupReport& report, const topology::Event* promotion, std::vector<Finding>& findings);

// `group` is empty for a spare.
void check_set_aside(const std::string& address, const topology::NodeId& node, const std::vector<std::string>& paths,
                     const std::string& group, std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
