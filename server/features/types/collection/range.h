#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace redoubt::server {

enum class Direction : std::uint8_t { kForward, kBackward };

// Consecutive positions in a list or a sorted set.
struct Range {
  std::size_t first = 0;
  std::size_t count = 0;

  std::size_t end() const { return first + count; }

  static Range between(std::size_t first, std::size_t end) { return {first, end > first ? end - first : 0}; }
  // From `start` to `stop` inclusive, where a negative index counts from the end, and cut to fit.
  static Range of_indexes(std::int64_t start, std::int64_t stop, std::size_t size) {
    const auto length = static_cast<std::int64_t>(size);
    start = std::clamp<std::int64_t>(start < 0 ? start + length : start, 0, length);
    stop = std::clamp<std::int64_t>(stop < 0 ? stop + length : stop, -1, length - 1);
    return between(static_cast<std::size_t>(start), static_cast<std::size_t>(stop + 1));
  }

  // What is left after skipping `skip` positions, at most `most` of them, going in `direction`.
  Range take(std::size_t most, Direction direction, std::size_t skip = 0) const {
    skip = std::min(skip, count);
    const std::size_t taken = std::min(most, count - skip);
    return {direction == Direction::kForward ? first + skip : end() - skip - taken, taken};
  }
};

}  // namespace redoubt::server
