// Unsigned numbers in seven bits a byte, the lowest first.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/byte_buffer.h"

namespace redoubt::tunnel {

constexpr std::size_t kLongestVarint = 10;

inline char* put_varint(char* at, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
  *at++ = static_cast<char>(value);
  return at;
}

inline void put_varint(ByteBuffer& out, std::uint64_t value) {
  char* const start = out.reserve(kLongestVarint).data();
  out.commit(static_cast<std::size_t>(put_varint(start, value) - start));
}

// Nothing, and `input` is left alone, if the number is cut short or too long.
inline std::optional<std::uint64_t> take_varint(std::string_view& input) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < input.size() && i < kLongestVarint; ++i) {
    const auto byte = static_cast<std::uint8_t>(input[i]);
    value |= std::uint64_t{byte & 0x7fU} << (7 * i);
    if (byte >= 0x80) continue;
    input.remove_prefix(i + 1);
    return value;
  }
  return std::nullopt;
}

}  // namespace redoubt::tunnel
