#include "common/packed/listpack_entry.h"

namespace redoubt::listpack_entry {
namespace {

constexpr bool fits_bits(std::int64_t value, int bits) {
  return value >= -(std::int64_t{1} << (bits - 1)) && value < (std::int64_t{1} << (bits - 1));
}

std::size_t body_size(Element element) {
  if (!element.is_integer()) {
    const std::size_t size = element.bytes().size();
    return size + (size < 64 ? 1 : size < 4096 ? 2 : 5);
  }
  const std::int64_t value = element.integer();
  if (value >= 0 && value < kString6) return 1;
  return fits_bits(value, 13) ? 2 : fits_bits(value, 16) ? 3 : fits_bits(value, 24) ? 4 : fits_bits(value, 32) ? 5 : 9;
}

void put_integer(std::uint8_t* at, std::int64_t value, std::size_t body) {
  if (body == 1) {
    at[0] = static_cast<std::uint8_t>(value);
  } else if (body == 2) {
    at[0] = static_cast<std::uint8_t>(kInteger13 | ((value >> 8) & 0x1F));
    at[1] = static_cast<std::uint8_t>(value);
  } else {
    at[0] = body == 9 ? kInteger64 : static_cast<std::uint8_t>(kInteger16 + body - 3);
    std::memcpy(at + 1, &value, body - 1);
  }
}

void put_string(std::uint8_t* at, std::string_view bytes, std::size_t body) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  const std::size_t header = body - size;
  if (header == 1) {
    at[0] = static_cast<std::uint8_t>(kString6 | size);
  } else if (header == 2) {
    at[0] = static_cast<std::uint8_t>(kString12 | (size >> 8));
    at[1] = static_cast<std::uint8_t>(size);
  } else {
    at[0] = kString32;
    std::memcpy(at + 1, &size, sizeof size);
  }
  std::memcpy(at + header, bytes.data(), size);
}

// Seven bits a byte, highest first. A set top bit tells a reader going backwards to go on.
std::uint8_t* put_trailer(std::uint8_t* at, std::size_t body) {
  std::size_t shift = 7 * (trailer_size(body) - 1);
  *at++ = static_cast<std::uint8_t>(body >> shift);
  while (shift > 0) {
    shift -= 7;
    *at++ = static_cast<std::uint8_t>((body >> shift) | 0x80);
  }
  return at;
}

}  // namespace

std::size_t encoded_size(Element element) {
  const std::size_t body = body_size(element);
  return body + trailer_size(body);
}

std::uint8_t* encode(std::uint8_t* at, Element element) {
  const std::size_t body = body_size(element);
  element.is_integer() ? put_integer(at, element.integer(), body) : put_string(at, element.bytes(), body);
  return put_trailer(at + body, body);
}

std::optional<std::size_t> checked_size_at(const std::uint8_t* at, std::size_t room) {
  if (*at > kInteger64 || room < (*at == kString32 ? 5U : 2U)) return std::nullopt;
  const std::size_t size = size_at(at);
  if (size > room) return std::nullopt;
  const std::size_t body = body_size_at(at);
  std::uint8_t trailer[5];
  put_trailer(trailer, body);
  if (std::memcmp(trailer, at + body, size - body) == 0) return size;
  // Older releases of Redis spend one more byte on the largest length of each width.
  trailer[0] |= 0x80;
  const bool padded = trailer_size(body + 1) > trailer_size(body) && size < room && at[body] == 0 &&
                      std::memcmp(trailer, at + body + 1, size - body) == 0;
  return padded ? std::optional(size + 1) : std::nullopt;
}

}  // namespace redoubt::listpack_entry
