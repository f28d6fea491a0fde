// How slow a disk's syncs have been in the last minute. Every disk has a hiccup now and then, so one does not count.
#pragma once

#include <deque>
#include <set>

#include "common/base/clock.h"

namespace redoubt::sentinel {

class SyncTimes {
 public:
  static constexpr Seconds kMemory{60};
  static constexpr Seconds kLongestHiccup{2};

  // Syncs may overlap. The times given never decrease.
  void begin(Instant now) { running_.insert(now); }
  void end(Instant began, Instant now);

  // The longest sync, finished or not, apart from the worst hiccup and the syncs around it.
  Millis slowest(Instant now) const;
  bool is_idle(Instant now, Millis period) const;  // No sync has run for that long.

 private:
  struct Sample {
    Instant ended;
    Millis took;
  };

  std::multiset<Instant> running_;
  std::deque<Sample> samples_;  // The worst of each second, oldest first.
  Instant last_ended_{};
};

}  // namespace redoubt::sentinel
