// One run: build a fleet, batter it under load, then let it heal.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "tests/sim/scenario.h"

namespace redoubt::sim {

struct Report {
  std::string violation;  // Empty if every check held.
  std::map<std::string, std::uint64_t> tally;
  std::uint64_t fingerprint = 0;
};

Report simulate(const Scenario& scenario);

}  // namespace redoubt::sim
