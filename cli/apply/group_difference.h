// The steps that make one group match its entry in a file. No clock, socket or disk.
#pragma once

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"
#include "cli/apply/step.h"

namespace redoubt::cli {

// What the rest of the file means for a group.
struct Surroundings {
  std::size_t sentinels = 0;          // Once the fleet matches the file.
  json::object later_settings;        // Node settings that later steps give it, with its cluster's.
  std::vector<std::string> reasons;   // For the fleet's choice of its nodes.
  std::vector<std::string> released;  // Empty nodes that earlier steps take out of other groups.
};

// `wanted` lists its nodes, even if the file gives a size.
Result<Steps> plan_group(const WantedGroup& wanted, const PresentFleet& present, const Surroundings& surroundings);

}  // namespace redoubt::cli
