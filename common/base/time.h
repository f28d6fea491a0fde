// Monotonic time, wall time and durations are separate types. Step functions take them as arguments;
// only edge code reads a clock.
#pragma once

#include <chrono>
#include <cstdint>

namespace redoubt {

using Micros = std::chrono::microseconds;
using Millis = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Micros>;
struct BootClock : std::chrono::steady_clock {};
using BootTime = std::chrono::time_point<BootClock, Micros>;
using UnixMillis = std::chrono::time_point<std::chrono::system_clock, Millis>;

inline Instant monotonic_now() { return std::chrono::time_point_cast<Micros>(std::chrono::steady_clock::now()); }
inline UnixMillis wall_now() { return std::chrono::time_point_cast<Millis>(std::chrono::system_clock::now()); }

constexpr UnixMillis unix_millis(std::int64_t count) { return UnixMillis(Millis(count)); }
constexpr std::int64_t count_of(UnixMillis time) { return time.time_since_epoch().count(); }

}  // namespace redoubt
