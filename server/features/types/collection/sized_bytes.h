// A byte string led by its length, for the members of large collections: one byte of length below 255, else five.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace redoubt::server::sized_bytes {

constexpr std::uint8_t kLong = 255;

constexpr std::size_t cost_of(std::string_view bytes) { return bytes.size() + (bytes.size() < kLong ? 1 : 5); }

// Returns the end of what it wrote.
inline char* write(char* at, std::string_view bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  *at++ = static_cast<char>(size < kLong ? size : kLong);
  if (size >= kLong) at = static_cast<char*>(std::memcpy(at, &size, sizeof size)) + sizeof size;
  if (size > 0) std::memcpy(at, bytes.data(), size);
  return at + size;
}

inline std::string_view read(const char* at) {
  std::uint32_t size = static_cast<std::uint8_t>(*at);
  if (size < kLong) return {at + 1, size};
  std::memcpy(&size, at + 1, sizeof size);
  return {at + 1 + sizeof size, size};
}

}  // namespace redoubt::server::sized_bytes
