// How a group's or cluster's outside source differs from the one in a file. No clock, socket or disk.
// Which side takes the writes is never the file's to say: no step makes a follower of what exists, or cuts one over.
#pragma once

#include "cli/apply/fleet_file.h"
#include "cli/apply/present_fleet.h"
#include "cli/apply/step.h"

namespace redoubt::cli {

// Each is for a group or cluster as the API shows it, or null for one that is yet to be made.
bool follows(const json::value* now);
// As a file gives it. Empty if it follows nothing, or a stock group of this fleet.
json::object source_of(const json::value& now, const PresentFleet& present);

// Whether a follower takes this setting from its source, unless it has a value of its own.
bool is_copied_setting(std::string_view name);

// Adds the source to the step that creates a group, or a cluster of so many groups.
void begin_following(Step& creation, const json::object& source, std::size_t cluster_groups = 0);
Status check_sources(const FleetFile& wanted, const PresentFleet& present);
Steps plan_sources(const FleetFile& wanted, const PresentFleet& present);

// Takes out of the file what a follower would undo. Yields a sentence for each thing that a plan leaves as it is.
std::vector<std::string> defer_to_sources(FleetFile& wanted, const PresentFleet& present);

}  // namespace redoubt::cli
