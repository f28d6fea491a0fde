#include "server/features/types/bitmap/bits.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace redoubt::server::bits {
namespace {

using Word = std::uint64_t;

Word load_word(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

std::uint64_t count_portably(std::string_view bytes) {
  std::uint64_t total = 0;
  for (; bytes.size() >= sizeof(Word); bytes.remove_prefix(sizeof(Word)))
    total += std::popcount(load_word(bytes.data()));
  for (const char byte : bytes) total += std::popcount(static_cast<std::uint8_t>(byte));
  return total;
}

#ifdef __x86_64__
// Looks up the bits of 64 half bytes in one step.
[[gnu::target("avx2")]] std::uint64_t count_avx2(std::string_view bytes) {
  const __m256i bits_of = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
  const __m256i low_halves = _mm256_set1_epi8(0x0f);
  __m256i totals = _mm256_setzero_si256();
  for (; bytes.size() >= sizeof(__m256i); bytes.remove_prefix(sizeof(__m256i))) {
    const __m256i loaded = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes.data()));
    const __m256i low = _mm256_shuffle_epi8(bits_of, loaded & low_halves);
    const __m256i high = _mm256_shuffle_epi8(bits_of, _mm256_srli_epi16(loaded, 4) & low_halves);
    totals += _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
  }
  return totals[0] + totals[1] + totals[2] + totals[3] + count_portably(bytes);
}

[[gnu::target("avx512f,avx512vpopcntdq")]] std::uint64_t count_avx512(std::string_view bytes) {
  __m512i totals = _mm512_setzero_si512();
  for (; bytes.size() >= sizeof(__m512i); bytes.remove_prefix(sizeof(__m512i))) {
    totals += _mm512_popcnt_epi64(_mm512_loadu_si512(bytes.data()));
  }
  std::uint64_t total = count_avx2(bytes);
  for (int lane = 0; lane < 8; ++lane) total += totals[lane];
  return total;
}
#endif

std::uint64_t count_bytes(std::string_view bytes) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vpopcntdq")) return count_avx512(bytes);
  if (__builtin_cpu_supports("avx2")) return count_avx2(bytes);
#endif
  return count_portably(bytes);
}

std::uint8_t bits_before(std::uint64_t position) { return static_cast<std::uint8_t>(0xff00 >> position % 8); }
std::uint8_t bits_after(std::uint64_t position) { return static_cast<std::uint8_t>(0x7f >> position % 8); }

// Sources are combined a block at a time: a fixed size vectorises, and stays in the cache across sources.
using Block = std::array<Word, 64>;

Block load_block(std::string_view source, std::size_t offset) {
  Block block;
  if (offset + sizeof block <= source.size()) {
    std::memcpy(block.data(), source.data() + offset, sizeof block);
    return block;
  }
  block.fill(0);
  if (offset < source.size()) std::memcpy(block.data(), source.data() + offset, source.size() - offset);
  return block;
}

template <typename Combine>
void apply(Block& target, const Block& other, Combine combine_words) {
  for (std::size_t i = 0; i < target.size(); ++i) target[i] = combine_words(target[i], other[i]);
}

template <typename Combine>
Block fold(std::span<const std::string_view> sources, std::size_t offset, Combine combine_words) {
  Block result = load_block(sources.front(), offset);
  for (const std::string_view source : sources.subspan(1)) apply(result, load_block(source, offset), combine_words);
  return result;
}

Block combine_block(Operation operation, std::span<const std::string_view> sources, std::size_t offset) {
  const auto either = [](Word a, Word b) { return a | b; };
  const auto first_with_others = [&](auto combine_words) {
    Block result = load_block(sources.front(), offset);
    apply(result, fold(sources.subspan(1), offset, either), combine_words);
    return result;
  };
  switch (operation) {
    case Operation::kAnd:
      return fold(sources, offset, [](Word a, Word b) { return a & b; });
    case Operation::kOr:
      return fold(sources, offset, either);
    case Operation::kXor:
      return fold(sources, offset, [](Word a, Word b) { return a ^ b; });
    case Operation::kDiff:
      return first_with_others([](Word first, Word others) { return first & ~others; });
    case Operation::kDiff1:
      return first_with_others([](Word first, Word others) { return ~first & others; });
    case Operation::kAndOr:
      return first_with_others([](Word first, Word others) { return first & others; });
    case Operation::kNot: {
      Block result = load_block(sources.front(), offset);
      for (Word& word : result) word = ~word;
      return result;
    }
    case Operation::kOne:
      break;
  }
  Block seen{};
  Block once{};
  for (const std::string_view source : sources) {
    const Block block = load_block(source, offset);
    for (std::size_t i = 0; i < block.size(); ++i) {
      once[i] = (once[i] & ~block[i]) | (block[i] & ~seen[i]);
      seen[i] |= block[i];
    }
  }
  return once;
}

std::int64_t wrap(const Field& field, std::uint64_t value) {
  const int spare = 64 - field.width;
  value <<= spare;
  return field.is_signed ? static_cast<std::int64_t>(value) >> spare : static_cast<std::int64_t>(value >> spare);
}

}  // namespace

std::uint64_t count(std::string_view bytes, Range range) {
  const std::string_view covered = bytes.substr(range.first / 8, range.last / 8 - range.first / 8 + 1);
  const auto head = static_cast<std::uint8_t>(covered.front() & bits_before(range.first));
  const auto tail = static_cast<std::uint8_t>(covered.back() & bits_after(range.last));
  return count_bytes(covered) - std::popcount(head) - std::popcount(tail);
}

std::optional<std::uint64_t> find(std::string_view bytes, Range range, bool value) {
  const Word unwanted = value ? 0 : ~Word{0};
  const std::size_t last = range.last / 8;
  std::size_t at = range.first / 8;
  auto wanted = static_cast<std::uint8_t>((bytes[at] ^ unwanted) & ~bits_before(range.first));
  while (wanted == 0 && at < last) {
    ++at;
    while (at + sizeof(Word) <= last && load_word(&bytes[at]) == unwanted) at += sizeof(Word);
    wanted = static_cast<std::uint8_t>(bytes[at] ^ unwanted);
  }
  const std::uint64_t position = at * 8 + std::countl_zero(wanted);
  return position <= range.last ? std::optional(position) : std::nullopt;
}

void combine(Operation operation, std::span<const std::string_view> sources, std::span<char> out) {
  for (std::size_t offset = 0; offset < out.size(); offset += sizeof(Block)) {
    const Block block = combine_block(operation, sources, offset);
    std::memcpy(&out[offset], block.data(), std::min(sizeof block, out.size() - offset));
  }
}

std::int64_t Field::read(std::string_view bytes) const {
  unsigned __int128 window = 0;
  for (std::uint64_t at = offset / 8; at < bytes_needed(); ++at) {
    window = window << 8 | (at < bytes.size() ? static_cast<std::uint8_t>(bytes[at]) : 0U);
  }
  return wrap(*this, static_cast<std::uint64_t>(window >> (bytes_needed() * 8 - offset - width)));
}

void Field::write(std::span<char> bytes, std::int64_t value) const {
  const std::uint64_t trailing = bytes_needed() * 8 - offset - width;
  unsigned __int128 mask = static_cast<unsigned __int128>(~Word{0} >> (64 - width)) << trailing;
  unsigned __int128 window = static_cast<unsigned __int128>(value) << trailing & mask;
  for (std::uint64_t at = bytes_needed(); mask != 0; mask >>= 8, window >>= 8) {
    char& byte = bytes[--at];
    byte = static_cast<char>((byte & ~mask) | window);
  }
}

std::optional<std::int64_t> Field::fit(__int128 value, Overflow policy) const {
  const __int128 most = (static_cast<__int128>(1) << (is_signed ? width - 1 : width)) - 1;
  const __int128 least = is_signed ? -most - 1 : 0;
  if (policy == Overflow::kFail && (value < least || value > most)) return std::nullopt;
  if (policy == Overflow::kSaturate) value = std::clamp(value, least, most);
  return wrap(*this, static_cast<std::uint64_t>(value));
}

}  // namespace redoubt::server::bits
