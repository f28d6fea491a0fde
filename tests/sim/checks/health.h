#pragma once

#include "tests/sim/fleet.h"

namespace redoubt::sim {

// What still keeps the fleet from being whole; empty if nothing does.
std::string ailment_of(Fleet& fleet);

}  // namespace redoubt::sim
