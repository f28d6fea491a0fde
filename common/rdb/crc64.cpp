#include "common/rdb/crc64.h"

#include <array>
#include <bit>
#include <cstring>

#if defined(__x86_64__)
#include <wmmintrin.h>
#endif

namespace redoubt::rdb {
namespace {

static_assert(std::endian::native == std::endian::little, "RDB fields are copied without swapping bytes");

// Multiplies by x, modulo the polynomial. Bits are reflected: the highest power is bit 0.
constexpr std::uint64_t times_x(std::uint64_t value) { return (value >> 1) ^ (value & 1 ? 0x95ac9329ac4bc9b5 : 0); }

// kTables[n][b] is the checksum of the byte b followed by n zero bytes.
constexpr auto kTables = [] {
  std::array<std::array<std::uint64_t, 256>, 8> tables{};
  for (std::uint64_t byte = 0; byte < 256; ++byte) {
    std::uint64_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = times_x(crc);
      table[byte] = crc;
    }
  }
  return tables;
}();

std::uint64_t crc_by_tables(std::uint64_t crc, std::string_view bytes) {
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= kTables[7 - i][(word >> (8 * i)) & 0xff];
  }
  for (const char byte : bytes) crc = kTables[0][(crc ^ byte) & 0xff] ^ (crc >> 8);
  return crc;
}

#if defined(__x86_64__)
constexpr std::int64_t x_to_the(int power) {
  std::uint64_t value = std::uint64_t{1} << 63;
  for (; power > 0; --power) value = times_x(value);
  return static_cast<std::int64_t>(value);
}

// Folds each 16 bytes into the next 16 by carry-less multiplication, until one block with the same checksum is left.
[[gnu::target("pclmul")]] std::uint64_t crc_by_folding(std::uint64_t crc, std::string_view bytes) {
  // Each power is one short, because a product of reflected values comes out shifted by one bit.
  constexpr std::int64_t kFirstHalf = x_to_the(128 + 64 - 1);
  constexpr std::int64_t kSecondHalf = x_to_the(128 - 1);
  const __m128i factors = _mm_set_epi64x(kSecondHalf, kFirstHalf);
  const auto* block = reinterpret_cast<const __m128i*>(bytes.data());
  const __m128i* const end = block + bytes.size() / 16;
  __m128i folded = _mm_loadu_si128(block) ^ _mm_set_epi64x(0, static_cast<std::int64_t>(crc));
  while (++block != end) {
    folded = _mm_clmulepi64_si128(folded, factors, 0x00) ^ _mm_clmulepi64_si128(folded, factors, 0x11) ^
             _mm_loadu_si128(block);
  }
  const auto last = std::bit_cast<std::array<char, 16>>(folded);
  return crc_by_tables(crc_by_tables(0, {last.data(), last.size()}), bytes.substr(bytes.size() / 16 * 16));
}
#endif

}  // namespace

std::uint64_t crc64(std::uint64_t crc, std::string_view bytes) {
#if defined(__x86_64__)
  if (bytes.size() >= 64 && __builtin_cpu_supports("pclmul")) return crc_by_folding(crc, bytes);
#endif
  return crc_by_tables(crc, bytes);
}

}  // namespace redoubt::rdb
