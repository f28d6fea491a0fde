#pragma once

#include "tests/sim/checks/oracle.h"
#include "tests/sim/world/network.h"

namespace redoubt::sim {

// What every process and actor of one simulation shares.
struct Surroundings {
  explicit Surroundings(const Scenario& scenario) : world(scenario) {}

  World world;
  Network network{world};
  Oracle oracle{world};
};

}  // namespace redoubt::sim
