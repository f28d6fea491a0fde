// How much each slot holds and how busy it is, for planning moves.
#pragma once

#include <array>
#include <cstdint>

#include "common/base/slot.h"
#include "common/base/time.h"

namespace redoubt::server {

class KeyTable;

// Commands by slot, where older ones count for less and less.
class SlotLoad {
 public:
  static constexpr Seconds kHalfLife{10};

  void count(Slot slot) { ++recent_[index_of(slot)]; }
  std::uint32_t of(Slot slot) const { return recent_[index_of(slot)]; }
  void age(Instant now);

 private:
  std::array<std::uint32_t, kSlotCount> recent_{};
  Instant aged_at_{};
};

// Estimated, in bounded time.
std::uint64_t slot_memory(const KeyTable& table, Slot slot);
// Counts a few hundred keys exactly, and advances `cursor`. A whole slot takes it from 0 back to 0.
std::uint64_t count_slot_memory(const KeyTable& table, Slot slot, std::uint32_t& cursor);

}  // namespace redoubt::server
