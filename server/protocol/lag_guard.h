// Decides what one replica's lag calls for. No clock or socket.
// - Past half the hard limit, writers are slowed for a replica that still reads, so that it can catch up.
// - The limits leave out the largest write that it lacks, twice, and its copy's size until it first catches up.
#pragma once

#include <cstdint>
#include <optional>

#include "common/base/time.h"
#include "server/protocol/history.h"

namespace redoubt::server {

class LagGuard {
 public:
  struct Limits {
    std::size_t hard_bytes = 0;  // Zero means none.
    std::size_t soft_bytes = 0;
    Seconds soft_time{0};
  };
  struct Sample {
    ReplOffset end{};
    ReplOffset sent{};
    Instant heard;
    bool has_loaded = true;  // Its copy, if it took one.
  };
  enum class Verdict { kCarryOn, kHoldWriters, kOverHardLimit, kOverSoftLimit };

  // The longest that a writer is held, and the silence after which none is held at all.
  static constexpr Seconds kPatience{2};

  void on_copy_sent(std::size_t bytes);
  // Call after each batch of writes, and every few milliseconds while writers are held.
  Verdict judge(const Sample& sample, const Limits& limits, Instant now);

 private:
  bool holds_writers(std::int64_t earned, Instant now);

  std::optional<Sample> last_;
  Instant judged_at_;
  Instant read_at_;
  std::size_t largest_write_ = 0;
  std::size_t copy_bytes_ = 0;
  std::size_t unjudged_copy_bytes_ = 0;
  std::optional<Instant> over_soft_limit_since_;
  std::optional<std::int64_t> credit_;  // What writers may still add. Only while they are slowed.
  Instant held_since_;
};

}  // namespace redoubt::server
