// Which stream a data set came from, and so whom it can resume. No clock, socket or disk.
// Offsets count the bytes applied; PSYNC's own offset, the next byte wanted, is one higher.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/time.h"
#include "common/topology/ids.h"

namespace redoubt::server {

using topology::ReplOffset;

constexpr ReplOffset after(ReplOffset offset, std::size_t bytes) { return ReplOffset{number(offset) + bytes}; }
constexpr std::size_t bytes_between(ReplOffset from, ReplOffset to) { return number(to) - number(from); }

struct History {
  std::string id;
  std::string previous_id;  // The stream that this one branched from, if any.
  ReplOffset branched_at{};

  // Whoever starts to write must branch first: others may hold a different continuation of the old stream.
  void branch(std::string new_id, ReplOffset at) {
    previous_id = std::exchange(id, std::move(new_id));
    branched_at = at;
  }

  // Whether the first `offset` bytes of stream `their_id` are also the start of this one, which is `end` bytes long.
  bool includes(std::string_view their_id, ReplOffset offset, ReplOffset end) const {
    if (their_id == id) return offset <= end;
    return !previous_id.empty() && their_id == previous_id && offset <= branched_at;
  }
};

// A replica or a disk that takes 10 MB a second is not slow, however large the writes are.
constexpr Micros fair_time_for(std::uint64_t bytes) { return Micros(bytes / 10); }

}  // namespace redoubt::server
