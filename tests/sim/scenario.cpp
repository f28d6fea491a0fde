#include "tests/sim/scenario.h"

#include <initializer_list>

#include "common/base/random.h"

namespace redoubt::sim {

Scenario scenario_for(std::uint64_t seed) {
  Random random(~seed);
  const auto one_of = [&]<typename T>(std::initializer_list<T> all) { return all.begin()[random.below(all.size())]; };
  Scenario scenario{.seed = seed};
  scenario.sentinels = one_of({3, 3, 3, 3, 3, 3, 3, 5});
  scenario.groups = one_of({1, 1, 1, 1, 2, 2, 2, 3});
  scenario.nodes_per_group = one_of({1, 2, 2, 2, 3, 3, 3, 3, 3, 4});
  scenario.sync = random.below(8) != 0;
  scenario.min_in_sync = one_of({0, 0, 1});
  scenario.persistence = one_of({Persistence::kNone, Persistence::kSnapshots, Persistence::kAlways,
                                 Persistence::kAlways, Persistence::kChanging});
  scenario.down_after = Millis(one_of({100, 200, 300}));
  scenario.backlog_bytes = one_of({0, 64, 4096});
  scenario.latency = Micros(one_of({200, 1000, 8000}));
  scenario.fault_interval = Millis(one_of({150, 400, 800}));
  scenario.storm = Millis(one_of({1500, 3000, 5000}));
  scenario.faults_from_birth = random.below(16) == 0;
  scenario.reconfigures = random.below(3) == 0;
  return scenario;
}

}  // namespace redoubt::sim
