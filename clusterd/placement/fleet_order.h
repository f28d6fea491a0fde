// Chooses the nodes for a whole fleet file at once, so that no spare is counted twice. No clock, socket or disk.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clusterd/placement/new_groups.h"
#include "clusterd/placement/plans.h"

namespace redoubt::clusterd::placement {

struct WantedGroup {
  std::string name;
  std::size_t size = 0;             // With neither this nor `nodes`, its members stay.
  std::vector<net::Address> nodes;  // Chosen by the operator.
  std::optional<std::uint64_t> memory_limit;
  std::string primary_zone;
};

struct FleetPlacement {
  std::vector<Placed> groups;  // For each wanted group that has a size: all the nodes that it then has.
  std::vector<Plan> drains;    // For each host, after the groups have changed.
};

// The layout's hosts already have their future marks. An error is a sentence that says what is lacking.
Result<FleetPlacement> place_fleet(Layout& layout, const std::vector<WantedGroup>& groups,
                                   const std::vector<std::string>& drained_hosts);

}  // namespace redoubt::clusterd::placement
