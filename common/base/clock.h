// The time, as a program's edge reads it. Tests and the simulator bring a clock of their own.
#pragma once

#include <chrono>

#include "common/base/time.h"

namespace redoubt {

class Clock {
 public:
  virtual ~Clock() = default;

  // At full precision, for timing commands.
  virtual std::chrono::steady_clock::time_point steady() const = 0;
  virtual std::chrono::system_clock::time_point system() const = 0;
  // Unlike steady(), it also counts the time during which the machine was suspended. Leases need that.
  virtual BootTime since_boot() const = 0;

  Instant now() const { return std::chrono::time_point_cast<Micros>(steady()); }
  UnixMillis wall() const { return std::chrono::time_point_cast<Millis>(system()); }
  std::int64_t unix_micros() const { return std::chrono::floor<Micros>(system().time_since_epoch()).count(); }
};

}  // namespace redoubt
