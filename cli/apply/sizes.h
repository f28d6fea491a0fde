// Turns the counts of shards and nodes in a file into names and addresses. No clock, socket or disk.
#pragma once

#include <optional>

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"

namespace redoubt::cli {

// Gives each cluster that has a count of shards a list of groups instead, and adds those groups, by size.
Result<FleetFile> name_shards(FleetFile file, const PresentFleet& present);
const WantedCluster* cluster_listing(const FleetFile& file, const std::string& group);

// Asks the daemon to choose nodes for all of the file at once. Nothing if no size changes and no host is drained.
std::optional<Request> placement_request(const FleetFile& file, const PresentFleet& present);
// Lists the nodes of a group that has a size, by the answer to that request. Yields the reasons for the choice.
Result<std::vector<std::string>> take_placement(WantedGroup& group, const PresentFleet& present,
                                                const json::value& placement);

}  // namespace redoubt::cli
