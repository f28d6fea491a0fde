// The fleet file that describes a fleet as it is. No clock, socket or disk.
#pragma once

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"

namespace redoubt::cli {

enum class Naming {
  kAuto,       // A size where the fleet could place every node of the group again, and otherwise addresses.
  kSizes,      // Even if that leaves out nodes' priorities.
  kAddresses,  // Of the sentinels too.
};

// `present` has the settings of every group and cluster. Only stored ones are described, and no secret is stored.
FleetFile describe_fleet(const PresentFleet& present, Naming naming);

}  // namespace redoubt::cli
