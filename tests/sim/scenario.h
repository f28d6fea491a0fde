// The shape of one simulated fleet. All of it follows from the seed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/base/time.h"

namespace redoubt::sim {

constexpr std::size_t kKeys = 4;
using Value = std::uint32_t;  // No two writes share one. 0 is an absent key.

enum class Persistence {
  kNone,
  kSnapshots,
  kAlways,
  kChanging,  // Each run of a node picks one of the last two.
};

// A deliberate fault in the simulator's own wiring, to show that the checks can fail.
enum class Sabotage {
  kNone,
  kReadsAreNotHeld,       // Rule 1.
  kDropWithoutWaiting,    // Rule 2.
  kConfirmOldEpoch,       // Rule 3.
  kCopyToAwaitedReplica,  // Rule 4.
  kIgnoreMinInSync,       // Rule 5.
  kConfirmBeforeSync,     // Rule 6.
  kTrustPresentSetting,   // Rule 6.
  kSwitchoverWithoutHold,
  kMoveWithoutHold,
  kMoveLosesWrites,
  kSentinelsForgetVotes,
  kViewsAreLost,
};

struct Scenario {
  std::uint64_t seed = 0;
  std::size_t sentinels = 3;
  std::size_t groups = 1;  // More than one make a cluster.
  std::size_t nodes_per_group = 3;
  bool sync = true;  // Throughout. Otherwise groups start as `async`, and may be changed back and forth.
  int min_in_sync = 0;
  Persistence persistence = Persistence::kAlways;
  Millis down_after{200};
  std::size_t backlog_bytes = 0;
  Micros latency{};
  Millis fault_interval{};
  Millis storm{};  // How long faults go on.
  bool faults_from_birth = false;
  bool reconfigures = false;  // Nodes and voters leave and come back, and settings change.
  Sabotage sabotage = Sabotage::kNone;
  bool trace = false;
};

Scenario scenario_for(std::uint64_t seed);

}  // namespace redoubt::sim
