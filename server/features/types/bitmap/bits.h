// Bit operations on a byte string. Bit 0 is the highest bit of byte 0, and bits past the end read as zero.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace redoubt::server::bits {

// Both ends included, and inside the string.
struct Range {
  std::uint64_t first;
  std::uint64_t last;
};

inline bool get(std::string_view bytes, std::uint64_t position) {
  return position / 8 < bytes.size() && (bytes[position / 8] & (0x80 >> position % 8));
}
inline void set(std::span<char> bytes, std::uint64_t position, bool value) {
  const int mask = 0x80 >> position % 8;
  char& byte = bytes[position / 8];
  byte = static_cast<char>(value ? byte | mask : byte & ~mask);
}

std::uint64_t count(std::string_view bytes, Range range);
std::optional<std::uint64_t> find(std::string_view bytes, Range range, bool value);

enum class Operation {
  kAnd,
  kOr,
  kXor,
  kNot,
  kDiff,   // In the first source and in no other.
  kDiff1,  // In another source and not in the first.
  kAndOr,  // In the first source and in another.
  kOne,    // In exactly one source.
};
// `out` is as long as the longest source, and overlaps none.
void combine(Operation operation, std::span<const std::string_view> sources, std::span<char> out);

enum class Overflow { kWrap, kSaturate, kFail };

// An integer stored at any bit offset, highest bit first: up to 64 bits if signed, else 63.
struct Field {
  std::uint64_t offset;
  int width;
  bool is_signed;

  std::uint64_t bytes_needed() const { return (offset + width + 7) / 8; }
  std::int64_t read(std::string_view bytes) const;
  void write(std::span<char> bytes, std::int64_t value) const;
  // What to store for `value`; nothing if it is out of range and the policy is to fail.
  std::optional<std::int64_t> fit(__int128 value, Overflow policy) const;
};

}  // namespace redoubt::server::bits
