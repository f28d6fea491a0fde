#include "server/features/search/element_type.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

namespace redoubt::server::search {
namespace {

// IEEE 754's binary16: a sign, 5 bits of exponent and 10 of fraction.
double from_float16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(0x400 + fraction, exponent - 25);
  if (exponent == 0x1f) size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  return (bits & 0x8000) != 0 ? -size : size;
}

// The upper half of a float.
double from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <typename Stored, typename Convert = std::identity>
std::vector<double> read_all(std::string_view blob, Convert convert = {}) {
  std::vector<double> values(blob.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, blob.data() + i * sizeof stored, sizeof stored);
    values[i] = convert(stored);
  }
  return values;
}

}  // namespace

std::size_t width_of(ElementType type) {
  constexpr std::array<std::size_t, kElementTypeNames.size()> kWidths = {4, 8, 2, 2, 1, 1};
  return kWidths.at(static_cast<std::size_t>(type));
}

std::vector<double> read_elements(ElementType type, std::string_view blob) {
  switch (type) {
    using enum ElementType;
    case kFloat32:
      return read_all<float>(blob);
    case kFloat64:
      return read_all<double>(blob);
    case kFloat16:
      return read_all<std::uint16_t>(blob, from_float16);
    case kBfloat16:
      return read_all<std::uint16_t>(blob, from_bfloat16);
    case kInt8:
      return read_all<std::int8_t>(blob);
    case kUint8:
      return read_all<std::uint8_t>(blob);
  }
  return {};
}

}  // namespace redoubt::server::search
