#include "server/engine/cursors.h"

#include <functional>

#include "common/resp/scan_cursor.h"
#include "server/data/keyspace/scan_boundary.h"

namespace redoubt::server {
namespace {

struct CursorField {
  unsigned shift;
  unsigned bits;

  constexpr std::uint64_t mask() const { return (std::uint64_t{1} << bits) - 1; }
  constexpr std::uint64_t put(std::uint64_t value) const { return (value & mask()) << shift; }
  constexpr std::uint64_t get(std::uint64_t cursor) const { return (cursor >> shift) & mask(); }
  constexpr bool holds(std::uint64_t cursor, std::uint64_t value) const { return get(cursor) == (value & mask()); }
};

constexpr CursorField kRestarts{50, 3};
static_assert(kRestarts.mask() == ScanPlace::kMostRestarts);

constexpr CursorField kMemberPosition{0, kMemberPositionBits};
constexpr CursorField kMemberTag{kMemberPositionBits, kRestarts.shift - kMemberPositionBits};

// The slot is in bits 32 to 45. Only a huge slot needs the fine bits of a position, so other cursors fit in 46 bits.
constexpr CursorField kCoarsePosition{0, 10};
constexpr CursorField kKeyTag{10, 22};
constexpr CursorField kFinePosition{46, 4};
constexpr unsigned kCoarseShift = 32 - kCoarsePosition.bits;
constexpr unsigned kFineShift = kCoarseShift - kFinePosition.bits;
constexpr std::size_t kKeysInHugeSlot = 1'000'000;

ScanPlace place_in(std::uint64_t cursor, bool is_own, std::uint64_t position) {
  const auto restarts = static_cast<unsigned>(kRestarts.get(cursor));
  return is_own ? ScanPlace{static_cast<std::uint32_t>(position), restarts} : ScanPlace{0, restarts + 1};
}

}  // namespace

Cursors::Cursors(std::string_view run_id) : tag_(std::hash<std::string_view>()(run_id)) {}

std::uint64_t Cursors::for_members(ScanPlace place) const {
  if (place.position == 0) return 0;
  return kRestarts.put(place.restarts) | kMemberTag.put(tag_) |
         kMemberPosition.put(place.position >> (32 - kMemberPositionBits));
}

ScanPlace Cursors::among_members(std::uint64_t cursor) const {
  if (cursor == 0) return {};
  return place_in(cursor, kMemberTag.holds(cursor, tag_), kMemberPosition.get(cursor) << (32 - kMemberPositionBits));
}

std::uint64_t Cursors::for_keys(Slot slot, ScanPlace place) const {
  const std::uint64_t start = resp::cursor_at_slot(index_of(slot));
  if (place.position == 0) return start;
  return start | kRestarts.put(place.restarts) | kKeyTag.put(tag_) |
         kCoarsePosition.put(place.position >> kCoarseShift) | kFinePosition.put(place.position >> kFineShift);
}

ScanPlace Cursors::among_keys(std::uint64_t cursor) const {
  if (cursor == for_keys(resp::slot_of_cursor(cursor), {})) return {};
  return place_in(cursor, kKeyTag.holds(cursor, tag_),
                  kCoarsePosition.get(cursor) << kCoarseShift | kFinePosition.get(cursor) << kFineShift);
}

unsigned Cursors::position_bits(std::size_t keys_in_slot) {
  return kCoarsePosition.bits + (keys_in_slot > kKeysInHugeSlot ? kFinePosition.bits : 0);
}

}  // namespace redoubt::server
