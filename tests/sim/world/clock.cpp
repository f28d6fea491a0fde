#include "tests/sim/world/clock.h"

#include <algorithm>
#include <utility>

namespace redoubt::sim {

Instant VirtualClock::steady() const {
  return set_to_ + std::max(world_.now() - set_at_, Micros(0)) * per_mille_ / 1000;
}

BootTime VirtualClock::since_boot() const {
  return BootTime(steady().time_since_epoch() + (hides_suspends ? Micros(0) : slept_));
}

Micros VirtualClock::time_until(Instant deadline) const {
  if (deadline <= steady()) return {};
  return set_at_ + ((deadline - set_to_) * 1000 + Micros(per_mille_ - 1)) / per_mille_ - world_.now();
}

void VirtualClock::set_speed(int per_mille) {
  rebase();
  per_mille_ = per_mille;
}

void VirtualClock::suspend(Micros duration) {
  rebase();
  const Instant until = std::max(set_at_, world_.now() + duration);
  slept_ += until - std::exchange(set_at_, until);
}

void VirtualClock::rebase() {
  set_to_ = steady();
  set_at_ = std::max(set_at_, world_.now());
}

}  // namespace redoubt::sim
