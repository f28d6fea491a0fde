// Spreads the work that one sentinel's watches would all do at once, so that a large fleet never stalls it.
#pragma once

#include <algorithm>

#include "common/base/time.h"

namespace redoubt::sentinel {

class Pacing {
 public:
  // How far a new watch's heartbeats lie off the common grid. Those of a small fleet share one wake-up.
  Micros next_phase() { return static_cast<int>(watches_++ / kWatchesInAPhase % kPhases) * kPhaseStep; }
  // The earliest time for another attempt to reach a node that is suspected.
  Instant next_redial(Instant now) { return last_redial_ = std::max(now, last_redial_ + kBetweenRedials); }

 private:
  static constexpr std::size_t kWatchesInAPhase = 128;
  static constexpr std::size_t kPhases = 125;
  static constexpr Millis kPhaseStep{4};
  static constexpr Millis kBetweenRedials{1};

  std::size_t watches_ = 0;
  Instant last_redial_;
};

}  // namespace redoubt::sentinel
