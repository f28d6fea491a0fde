// Spreads the work that one sentinel's watches would all do at once, so that a large fleet never stalls it.
#pragma once

#include <algorithm>
#include <optional>

#include "common/base/time.h"

namespace redoubt::sentinel {

class Pacing {
 public:
  // How far a new watch's heartbeats lie off the common grid. Those of a small fleet share one wake-up.
  Micros next_phase() { return static_cast<int>(watches_++ / kWatchesInAPhase % kPhases) * kPhaseStep; }
  // The earliest time for a dial. Thousands at once would all time out, and be made again. New nodes do not queue
  // behind those that are suspected.
  Instant next_first_dial(Instant now) { return take_turn(last_first_dial_, now); }
  Instant next_redial(Instant now) { return take_turn(last_redial_, now); }

 private:
  static constexpr std::size_t kWatchesInAPhase = 128;
  static constexpr std::size_t kPhases = 250;
  static constexpr Millis kPhaseStep{4};
  static constexpr Millis kBetweenDials{1};
  static constexpr int kDialsAtOnce = 300;

  static Instant take_turn(std::optional<Instant>& last, Instant now) {
    const Instant earliest = now - kDialsAtOnce * kBetweenDials;
    last = last ? std::max(*last + kBetweenDials, earliest) : earliest;
    return std::max(now, *last);
  }

  std::size_t watches_ = 0;
  std::optional<Instant> last_first_dial_;
  std::optional<Instant> last_redial_;
};

}  // namespace redoubt::sentinel
