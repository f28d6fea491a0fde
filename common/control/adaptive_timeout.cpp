#include "common/control/adaptive_timeout.h"

#include <algorithm>
#include <cmath>

namespace redoubt::control {
namespace {

constexpr Millis kPunctual{3};
constexpr int kMostExtensions = 3;  // A waiter that is always late must still come to a verdict.

}  // namespace

void AdaptiveTimeout::note(Micros delay, Instant now) {
  if (2 * delay <= shape_.floor || delay <= worst_delay(now)) return;
  worst_ = delay;
  seen_ = now;
}

Micros AdaptiveTimeout::worst_delay(Instant now) const {
  if (worst_ == Micros::zero()) return worst_;
  const double half_lives = std::chrono::duration<double>(now - seen_) / shape_.half_life;
  return std::chrono::duration_cast<Micros>(worst_ * std::exp2(-half_lives));
}

Millis AdaptiveTimeout::timeout(Millis ceiling, Instant now) const {
  const Micros excess = std::max(worst_delay(now) - Micros(shape_.floor) / 2, Micros::zero());
  return std::min(shape_.floor + std::chrono::ceil<Millis>(shape_.gain * excess), ceiling);
}

bool Wait::has_run_out(Micros timeout, Instant now) {
  const Micros late = now - deadline(timeout);
  if (ran_out_ || late < Micros::zero()) return ran_out_;
  ran_out_ = late <= kPunctual || extensions_++ == kMostExtensions;
  if (!ran_out_) extended_to_ = now + std::min(late, timeout);
  return ran_out_;
}

bool Wait::measures_the_link(Micros timeout, Instant now) const {
  return ran_out_ || (extensions_ == 0 && now <= deadline(timeout) + kPunctual);
}

}  // namespace redoubt::control
