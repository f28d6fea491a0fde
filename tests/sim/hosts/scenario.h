// The shape of one simulated fleet, and of what it is put through.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/base/time.h"

namespace redoubt::sim {

enum class Persistence {
  kNone,
  kSnapshots,
  kEverySecond,
  kAlways,
  kUneven,  // Each run of each node picks its own, `appendfsync no` included.
};

struct Scenario {
  std::uint64_t seed = 0;
  std::size_t sentinels = 3;
  std::size_t groups = 1;
  bool clustered = false;
  std::size_t nodes_per_group = 3;
  bool sync = true;     // Throughout. Otherwise groups start as `async`, and may be changed back and forth.
  int min_in_sync = 0;  // 0 leaves it to the group.
  Persistence persistence = Persistence::kAlways;
  Millis down_after{200};
  bool adaptive = false;
  bool leased = false;
  Micros latency{500};
  std::size_t window = 64 * 1024;
  bool limits_memory = false;
  bool default_limits = false;  // Otherwise some nodes keep no backlog, or save and rewrite all the time.

  Millis fault_interval{400};
  Millis storm{3000};  // How long faults go on.
  bool faults_from_birth = false;
  bool bad_disks = false;       // They fill, fail, hang, and come back empty, old or with another group's files.
  bool reconfigures = false;    // The operator removes and adds nodes and voters, and changes settings.
  bool retunes = false;         // The operator changes `detection` and `reads` back and forth.
  bool reckless = false;        // The operator forces promotions, and recreates groups.
  bool loses_topology = false;  // Most sentinels lose their directories, or all get old ones. A recovery is forced.
  // With any, every node announces itself, one may be lost for good, and the operator drains hosts and balances.
  std::size_t spares = 0;
  Millis replace_after{600'000};
  std::size_t proxies = 0;
  Millis request_timeout{120'000};  // Theirs. No outage here lasts as long as this.
  bool trace = false;

  bool may_lease() const { return leased || retunes; }
};

Scenario scenario_for(std::uint64_t seed);
Scenario with_repair(std::uint64_t seed);
Scenario with_three_shards(std::uint64_t seed);  // Few of the usual seeds have the three groups that a batch needs.
Scenario with_proxies(std::uint64_t seed);
std::string describe(const Scenario& scenario);

}  // namespace redoubt::sim
