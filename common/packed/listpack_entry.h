// The bytes of one listpack entry. Everything here trusts its input, except checked_size_at().
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "common/packed/element.h"

namespace redoubt::listpack_entry {

static_assert(std::endian::native == std::endian::little);

// A tag below kString6 is itself an integer. The next three keep their top bits of value or length in the tag.
constexpr std::uint8_t kString6 = 0x80;
constexpr std::uint8_t kInteger13 = 0xC0;
constexpr std::uint8_t kString12 = 0xE0;
constexpr std::uint8_t kString32 = 0xF0;
constexpr std::uint8_t kInteger16 = 0xF1;
constexpr std::uint8_t kInteger24 = 0xF2;
constexpr std::uint8_t kInteger32 = 0xF3;
constexpr std::uint8_t kInteger64 = 0xF4;
constexpr std::uint8_t kEnd = 0xFF;

template <typename Integer>
Integer load(const void* at) {
  Integer value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

inline std::size_t string12_length(const std::uint8_t* at) { return (std::size_t{at[0] & 0x0FU} << 8) | at[1]; }

// The tag and the data, without the trailing length.
inline std::size_t body_size_at(const std::uint8_t* at) {
  const std::uint8_t tag = *at;
  if (tag < kString6) return 1;
  if (tag < kInteger13) return 1 + (tag & 0x3FU);
  if (tag < kString12) return 2;
  if (tag < kString32) return 2 + string12_length(at);
  if (tag == kString32) return 5 + std::size_t{load<std::uint32_t>(at + 1)};
  return tag == kInteger64 ? 9 : 3U + tag - kInteger16;
}

constexpr std::size_t trailer_size(std::size_t body) {
  if (body <= 127) return 1;
  return body <= 16383 ? 2 : body <= 2097151 ? 3 : body <= 268435455 ? 4 : 5;
}

inline std::size_t size_at(const std::uint8_t* at) {
  const std::size_t body = body_size_at(at);
  return body + trailer_size(body);
}

inline const std::uint8_t* before(const std::uint8_t* at) {
  std::size_t body = 0;
  int shift = 0;
  do {
    --at;
    body |= std::size_t{*at & 0x7FU} << shift;
    shift += 7;
  } while ((*at & 0x80) != 0);
  return at - body;
}

inline Element decode(const std::uint8_t* at) {
  const auto text = [at](std::size_t skip, std::size_t size) {
    return Element(std::string_view(reinterpret_cast<const char*>(at + skip), size));
  };
  const std::uint8_t tag = *at;
  if (tag < kString6) return tag;
  if (tag < kInteger13) return text(1, tag & 0x3FU);
  if (tag < kString12) return static_cast<std::int16_t>((tag << 11) | (at[1] << 3)) >> 3;
  if (tag < kString32) return text(2, string12_length(at));
  switch (tag) {
    case kString32:
      return text(5, load<std::uint32_t>(at + 1));
    case kInteger16:
      return load<std::int16_t>(at + 1);
    case kInteger24:
      return load<std::int32_t>(at) >> 8;
    case kInteger32:
      return load<std::int32_t>(at + 1);
    default:
      return load<std::int64_t>(at + 1);
  }
}

// These two take an element that is already compacted().
std::size_t encoded_size(Element element);
std::uint8_t* encode(std::uint8_t* at, Element element);  // Returns the end of what it wrote.

// The size of a well-formed entry that lies wholly within `room` bytes, of which there is at least one. It is one more
// than size_at() where an older Redis padded the trailer.
std::optional<std::size_t> checked_size_at(const std::uint8_t* at, std::size_t room);

}  // namespace redoubt::listpack_entry
