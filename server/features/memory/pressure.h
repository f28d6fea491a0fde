// Whether a node near a ceiling takes writes. No clock, socket or disk.
// - It stops once the room is down to the reserve, and starts again when there is a little more than that.
// - Deleting scattered keys frees no whole page, so the system sees no change. Writes may fill those holes again, for
//   as long as half of the reserve is left.
#pragma once

#include <cstdint>

#include "server/features/memory/ceilings.h"

namespace redoubt::server {

struct Pressure {
  enum class Level { kNone, kRefilling, kFull, kCritical };

  Level level = Level::kNone;
  std::int64_t most_data = 0;  // Since the node came near the ceiling.

  bool refuses_writes() const { return level >= Level::kFull; }
  // `data` is the memory that counts against maxmemory.
  Pressure after(const Ceiling& ceiling, std::int64_t data) const;
};

}  // namespace redoubt::server
