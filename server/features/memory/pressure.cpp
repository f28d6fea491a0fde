#include "server/features/memory/pressure.h"

#include <algorithm>

namespace redoubt::server {

Pressure Pressure::after(const Ceiling& ceiling, std::int64_t data) const {
  const std::int64_t step = ceiling.reserve() / 16;
  const std::int64_t margin = refuses_writes() ? step : 0;
  if (ceiling.room_for_writes() >= ceiling.reserve()) return {};
  const std::int64_t mark = std::max(most_data, data);
  if (ceiling.room_for_writes() >= margin) return {Level::kNone, mark};
  if (ceiling.room() < ceiling.reserve() / 2) return {Level::kCritical, mark};
  return {data + (refuses_writes() ? 2 : 1) * step < mark ? Level::kRefilling : Level::kFull, mark};
}

}  // namespace redoubt::server
