#pragma once

#include <string>

#include "tests/sim/checks/topology_watch.h"

namespace redoubt::sim {

// What keeps the fleet from being whole, or nothing.
std::string ailment_of(Fleet& fleet, const TopologyWatch& watch);
bool voters_are_settled(const Fleet& fleet, const TopologyWatch& watch);

}  // namespace redoubt::sim
