// A computer's own clocks, as functions of the world's time. The monotonic one may run fast or slow, leap forward, and
// stand still through a suspend. The one that counts from the boot does the same, but runs on through a suspend.
#pragma once

#include "tests/sim/world/world.h"

namespace redoubt::sim {

class VirtualClock {
 public:
  explicit VirtualClock(const World& world) : world_(world), set_at_(world.now()), set_to_(world.now()) {}

  Instant steady() const;
  BootTime since_boot() const;
  Micros time_until(Instant deadline) const;  // In the world's time, if nothing more happens to the clock.
  Instant suspended_until() const { return set_at_; }

  void set_speed(int per_mille);  // 1000 is true.
  void leap(Micros distance) { set_to_ += distance; }
  void suspend(Micros duration);

  Millis wall_skew{};
  bool hides_suspends = false;  // For sabotage.

 private:
  void rebase();

  const World& world_;
  Instant set_at_;  // In the future during a suspend.
  Instant set_to_;
  int per_mille_ = 1000;
  Micros slept_{};
};

}  // namespace redoubt::sim
