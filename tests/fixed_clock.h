#pragma once

#include "common/base/clock.h"

namespace redoubt {

// Stands still at `time`.
struct FixedClock final : Clock {
  std::chrono::steady_clock::time_point steady() const override { return {}; }
  std::chrono::system_clock::time_point system() const override { return time; }
  BootTime since_boot() const override { return {}; }

  UnixMillis time;
};

}  // namespace redoubt
