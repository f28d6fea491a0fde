#include "server/protocol/lag_guard.h"

#include <algorithm>
#include <utility>

namespace redoubt::server {
namespace {

// Slowed writers may add half of what the replica reads, and the hard limit in this time. So one that reads very little
// soon reaches the limit, and cannot keep writers down to its own speed.
constexpr std::chrono::duration<double> kTimeToFillLimit = Seconds(32);

}  // namespace

void LagGuard::on_copy_sent(std::size_t bytes) {
  copy_bytes_ += bytes;
  unjudged_copy_bytes_ += bytes;
}

LagGuard::Verdict LagGuard::judge(const Sample& sample, const Limits& limits, Instant now) {
  const Sample before = std::exchange(last_, sample).value_or(Sample{.end = sample.sent, .sent = sample.sent});
  const Micros elapsed = now - std::exchange(judged_at_, now);
  const std::size_t written = bytes_between(before.end, sample.end);
  const std::size_t read = bytes_between(before.sent, sample.sent) + std::exchange(unjudged_copy_bytes_, 0);
  if (read > 0) read_at_ = now;

  const std::size_t lag = bytes_between(sample.sent, sample.end);
  const bool is_pressed = limits.hard_bytes > 0 && lag > limits.hard_bytes / 2;
  if (is_pressed || (limits.soft_bytes > 0 && lag > limits.soft_bytes)) {
    largest_write_ = std::max(largest_write_, written);
  } else {
    largest_write_ = 0;
    if (sample.has_loaded) copy_bytes_ = 0;
  }

  const std::size_t counted = lag - std::min(lag, 2 * largest_write_ + copy_bytes_);
  if (limits.hard_bytes > 0 && counted > limits.hard_bytes) return Verdict::kOverHardLimit;
  const bool is_joining = copy_bytes_ > 0 || !sample.has_loaded;
  if (limits.soft_bytes == 0 || counted <= limits.soft_bytes || is_joining) {
    over_soft_limit_since_.reset();
  } else if (!over_soft_limit_since_) {
    over_soft_limit_since_ = now;
  } else if (now - *over_soft_limit_since_ > limits.soft_time) {
    return Verdict::kOverSoftLimit;
  }

  if (!is_pressed || now - std::max(sample.heard, read_at_) > kPatience) {
    credit_.reset();
    return Verdict::kCarryOn;
  }
  const double by_time =
      static_cast<double>(limits.hard_bytes) * (std::min<Micros>(elapsed, kPatience) / kTimeToFillLimit);
  const auto earned = static_cast<std::int64_t>(by_time) + static_cast<std::int64_t>(read / 2);
  const bool holds = holds_writers(earned - static_cast<std::int64_t>(written), now);
  credit_ = std::min(*credit_, static_cast<std::int64_t>(limits.hard_bytes / 8));
  return holds ? Verdict::kHoldWriters : Verdict::kCarryOn;
}

bool LagGuard::holds_writers(std::int64_t earned, Instant now) {
  if (credit_.value_or(0) >= 0) held_since_ = now;
  // The write that began the trouble is not held against the writers that follow it.
  credit_ = credit_ && now - held_since_ < kPatience ? *credit_ + earned : 0;
  return *credit_ < 0;
}

}  // namespace redoubt::server
