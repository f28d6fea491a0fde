// How the backups of a group or cluster differ from those in a file. No clock, socket or disk.
#pragma once

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"
#include "cli/apply/step.h"

namespace redoubt::cli {

// Each is taken once the groups and clusters are as the file has them.
std::optional<Step> backup_step(const WantedGroup& group, const PresentFleet& present);
std::optional<Step> backup_step(const WantedCluster& cluster, const PresentFleet& present);

}  // namespace redoubt::cli
