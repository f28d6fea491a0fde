// The part of a SCAN cursor that means the same on every node.
#pragma once

#include <cstdint>

#include "common/base/slot.h"

namespace redoubt::resp {

constexpr Slot slot_of_cursor(std::uint64_t cursor) { return static_cast<Slot>((cursor >> 32) % kSlotCount); }
// Past the last slot it is 0, which ends a scan.
constexpr std::uint64_t cursor_at_slot(std::size_t index) { return std::uint64_t{index % kSlotCount} << 32; }

}  // namespace redoubt::resp
