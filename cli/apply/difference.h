// The calls that turn a fleet into the one that a file describes, in a safe order. No clock, socket or disk.
// A plan follows from the file and the fleet alone, so planning again after any of its steps yields the rest of it.
#pragma once

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"
#include "cli/apply/step.h"

namespace redoubt::cli {

// `wanted` has been through name_shards(). `placement` is the answer to its placement_request(), or null if it needs
// none. With `prune`, groups and clusters that the file does not list are deleted.
Result<Steps> plan_steps(const FleetFile& wanted, const PresentFleet& present, const json::value& placement,
                         bool prune);

}  // namespace redoubt::cli
