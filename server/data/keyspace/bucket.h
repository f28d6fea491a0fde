// One cache line of an index: nine 48-bit pointers, each with a one-byte tag from its entry's hash.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace redoubt::server {

struct alignas(64) Bucket {
  static constexpr unsigned kPlaces = 9;
  static constexpr unsigned kAllPlaces = (1U << kPlaces) - 1;
  static constexpr std::uint8_t kEmpty = 0;

  static std::uint8_t tag_of(std::uint64_t hash) {
    const auto tag = static_cast<std::uint8_t>(hash);
    return tag == kEmpty ? 1 : tag;
  }

  // Bit n is set if place n has this tag.
  unsigned match(std::uint8_t tag) const {
#ifdef __SSE2__
    const __m128i loaded = _mm_load_si128(reinterpret_cast<const __m128i*>(this));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(loaded, _mm_set1_epi8(static_cast<char>(tag)))) & kAllPlaces;
#else
    return match_portably(tag);
#endif
  }

  unsigned match_portably(std::uint8_t tag) const {
    constexpr std::uint64_t kLowBits = 0x7f7f7f7f7f7f7f7f;
    std::uint64_t word = 0;
    std::memcpy(&word, tags, sizeof word);
    word ^= 0x0101010101010101ULL * tag;
    const std::uint64_t zero_bytes = ~(((word & kLowBits) + kLowBits) | word | kLowBits);
    const auto first_eight = static_cast<unsigned>(((zero_bytes >> 7) * 0x0102040810204080) >> 56);
    return first_eight | (tags[8] == tag ? 1U << 8 : 0);
  }

  unsigned occupied() const { return match(kEmpty) ^ kAllPlaces; }

  void* entry(unsigned place) const {
    std::uint64_t word = 0;  // Starts two bytes early, so that the last pointer's load stays in the line.
    std::memcpy(&word, reinterpret_cast<const char*>(this) + kPlaces - 1 + 6 * place, sizeof word);
    return reinterpret_cast<void*>(word >> 16);
  }
  void set_entry(unsigned place, void* entry) { std::memcpy(pointers[place], &entry, 6); }

  std::uint8_t tags[kPlaces];
  std::uint8_t overflow;  // Entries that probed past this bucket. Sticks at 255.
  std::uint8_t pointers[kPlaces][6];
};

static_assert(sizeof(Bucket) == 64 && std::endian::native == std::endian::little);

}  // namespace redoubt::server
