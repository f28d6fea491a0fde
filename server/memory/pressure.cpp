#include "server/memory/pressure.h"

namespace redoubt::server {

Pressure Pressure::after(const Ceiling& ceiling, std::int64_t data) const {
  const std::int64_t margin = refuses_writes() ? ceiling.reserve() / 16 : 0;
  if (ceiling.room_for_writes() >= margin) return {};
  const std::int64_t mark = level == Level::kNone ? data : data_when_full;
  if (ceiling.room() < ceiling.reserve() / 2) return {Level::kCritical, mark};
  return {data + margin < mark ? Level::kRefilling : Level::kFull, mark};
}

}  // namespace redoubt::server
