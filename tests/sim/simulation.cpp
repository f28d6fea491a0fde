#include "tests/sim/simulation.h"

#include "tests/sim/actors/clients.h"
#include "tests/sim/actors/nemesis.h"
#include "tests/sim/checks/health.h"

namespace redoubt::sim {
namespace {

constexpr Seconds kTimeToHeal{20};

void await(World& world, const std::function<std::string()>& obstacle) {
  const Instant deadline = world.now() + kTimeToHeal;
  for (std::string found = obstacle(); !found.empty(); found = obstacle()) {
    if (world.now() > deadline) throw Violation("the fleet did not heal: " + found);
    world.run_for(Millis(37));
  }
}

void run_phases(Fleet& fleet) {
  World& world = fleet.world;
  Administrator administrator(fleet);
  const auto ailment = [&] { return administrator.has_built_fleet() ? ailment_of(fleet) : "it was never built"; };
  if (!world.scenario.faults_from_birth) await(world, ailment);

  Clients clients(fleet);
  Nemesis nemesis(fleet, administrator);
  world.run_for(world.scenario.storm);
  nemesis.relent();
  administrator.restore_everything();

  const Instant calm = world.now();
  await(world, [&] { return clients.wrote_every_key_since(calm) ? ailment() : "a key takes no writes"; });
  fleet.oracle.check_histories();
}

}  // namespace

Report simulate(const Scenario& scenario) {
  Fleet fleet(scenario);
  fleet.world.trace(
      "{} sentinels; {} {} groups of {}; min_in_sync {}; down_after {} ms; persistence {}", scenario.sentinels,
      scenario.groups, scenario.sync ? "sync" : "async", scenario.nodes_per_group, scenario.min_in_sync,
      scenario.down_after.count(),
      std::array{"none", "snapshots", "always", "changing"}[static_cast<std::size_t>(scenario.persistence)]);
  Report report;
  try {
    run_phases(fleet);
  } catch (const std::exception& failure) {
    report.violation = failure.what();
  }
  report.tally = fleet.oracle.tally;
  report.fingerprint = fleet.world.fingerprint();
  return report;
}

}  // namespace redoubt::sim
