#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace redoubt {

constexpr std::size_t kSlotCount = 16384;

enum class Slot : std::uint16_t {};  // Below kSlotCount.

constexpr std::size_t index_of(Slot slot) { return static_cast<std::size_t>(slot); }

// CRC16 of the key, or of its {hash tag} if it has one.
Slot slot_of(std::string_view key);

}  // namespace redoubt
