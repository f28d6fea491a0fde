// For tests that break a rule on purpose.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/sim/simulation.h"

namespace redoubt::sim {

using Sabotage = std::function<void(Simulation&)>;

// Finds a seed that fails with the sabotage, and passes without it.
inline void expect_caught(Scenario scenario, std::string_view complaint, const Sabotage& sabotage) {
  constexpr std::uint64_t kMostSeeds = 500;
  scenario.fault_interval = Millis(200);
  for (scenario.seed = 1; scenario.seed <= kMostSeeds; ++scenario.seed) {
    const std::string violation = simulate(scenario, sabotage).violation;
    if (violation.find(complaint) == std::string::npos) continue;
    fmt::print("Seed {}: {}\n", scenario.seed, violation);
    EXPECT_EQ(simulate(scenario).violation, "") << "seed " << scenario.seed << " fails without the sabotage too";
    return;
  }
  ADD_FAILURE() << "no seed said: " << complaint;
}

inline Sabotage on_each_host(void (*tamper)(NodeHost&)) {
  return [tamper](Simulation& simulation) { std::ranges::for_each(simulation.fleet.nodes, tamper); };
}

inline Sabotage on_each_run(void (*rewire)(server::Node&)) {
  return [rewire](Simulation& simulation) {
    for (NodeHost& host : simulation.fleet.nodes) host.wired.connect(rewire);
  };
}

}  // namespace redoubt::sim
