#include "tests/sim/hosts/scenario.h"

#include <fmt/format.h>

#include <array>
#include <initializer_list>

#include "common/base/random.h"

namespace redoubt::sim {

Scenario scenario_for(std::uint64_t seed) {
  using enum Persistence;
  Random random(~seed);
  const auto one_of = [&]<typename T>(std::initializer_list<T> all) { return all.begin()[random.below(all.size())]; };
  Scenario scenario{.seed = seed};
  scenario.sentinels = one_of({3, 3, 3, 3, 3, 3, 3, 3, 3, 5});
  scenario.groups = one_of({1, 1, 1, 1, 1, 2, 2, 2, 2, 3});
  scenario.clustered = scenario.groups > 1 && random.below(5) != 0;
  scenario.nodes_per_group = scenario.groups == 3 ? one_of({1, 2}) : one_of({1, 2, 2, 2, 2, 3, 3, 3, 3, 4});
  scenario.sync = random.below(8) != 0;
  scenario.min_in_sync = one_of({0, 0, 1});
  scenario.persistence = one_of({kNone, kSnapshots, kEverySecond, kAlways, kAlways, kUneven, kUneven});
  scenario.down_after = Millis(one_of({150, 200, 300}));
  scenario.latency = Micros(one_of({200, 1000, 8000}));
  scenario.window = one_of({2048, 65536, 65536});
  scenario.limits_memory = random.below(4) == 0;
  scenario.fault_interval = Millis(one_of({150, 400, 800}));
  scenario.storm = Millis(one_of({1500, 2500, 4000}));
  scenario.faults_from_birth = random.below(16) == 0;
  scenario.bad_disks = random.below(2) == 0;
  scenario.reconfigures = random.below(3) == 0;
  scenario.reckless = random.below(5) == 0;
  scenario.loses_topology = !scenario.faults_from_birth && random.below(12) == 0;
  scenario.adaptive = random.below(3) == 0;
  scenario.leased = scenario.sync && random.below(3) == 0;
  scenario.retunes = random.below(6) == 0;
  return scenario;
}

Scenario with_repair(std::uint64_t seed) {
  Scenario scenario = scenario_for(seed);
  Random random(seed);
  scenario.spares = 2 + random.below(2);
  scenario.replace_after = Millis(100 + random.below(800));
  scenario.storm = Seconds(5);
  scenario.faults_from_birth = scenario.loses_topology = false;
  return scenario;
}

Scenario with_three_shards(std::uint64_t seed) {
  Scenario scenario = scenario_for(seed);
  scenario.groups = 3;
  scenario.clustered = true;
  scenario.nodes_per_group = 2;
  return scenario;
}

Scenario with_proxies(std::uint64_t seed) {
  Random random(seed * 3);
  const std::uint64_t roll = random.below(8);
  Scenario scenario = roll == 0 ? with_repair(seed) : roll < 3 ? with_three_shards(seed) : scenario_for(seed);
  scenario.proxies = 1 + random.below(2);
  // A write that is in doubt at a deleted group waits this out, and the fleet has not healed until then.
  if (scenario.reckless) scenario.request_timeout = Seconds(15);
  if (random.below(3) == 0) scenario.request_timeout = Millis(20 << random.below(7));
  return scenario;
}

std::string describe(const Scenario& scenario) {
  constexpr std::array kModes{"none", "snapshots", "everysec", "always", "uneven"};
  return fmt::format(
      "{} sentinels; {} {} groups of {}{}; min_in_sync {}; {} down_after {} ms; {} reads; latency {} us; "
      "persistence {}{}{}{}{}{}{}{}",
      scenario.sentinels, scenario.groups, scenario.sync ? "sync" : "async", scenario.nodes_per_group,
      scenario.clustered ? " in a cluster" : "", scenario.min_in_sync, scenario.adaptive ? "adaptive" : "fixed",
      scenario.down_after.count(), scenario.leased ? "leased" : "confirmed", scenario.latency.count(),
      kModes[static_cast<std::size_t>(scenario.persistence)], scenario.bad_disks ? "; bad disks" : "",
      scenario.reconfigures ? "; reconfigures" : "", scenario.retunes ? "; retunes" : "",
      scenario.reckless ? "; reckless" : "", scenario.loses_topology ? "; loses its topology" : "",
      scenario.spares > 0 ? fmt::format("; {} spares after {} ms", scenario.spares, scenario.replace_after.count())
                          : "",
      scenario.proxies > 0
          ? fmt::format("; {} proxies that wait {} ms", scenario.proxies, scenario.request_timeout.count())
          : "");
}

}  // namespace redoubt::sim
