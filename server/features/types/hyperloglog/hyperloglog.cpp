#include "server/features/types/hyperloglog/hyperloglog.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace redoubt::server::hyperloglog {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kIndexBits = 14;
constexpr int kRankBits = 64 - kIndexBits;
constexpr std::size_t kFormAt = 4;
constexpr std::size_t kCountAt = 8;
constexpr char kDense = 0;
constexpr char kSparse = 1;
constexpr std::uint64_t kStaleCount = std::uint64_t{1} << 63;

using Histogram = std::array<std::uint32_t, 64>;

// MurmurHash64A, with the seed that the format fixes.
std::uint64_t hash_of(std::string_view bytes) {
  constexpr std::uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  constexpr int kShift = 47;
  std::uint64_t hash = 0xadc83b19 ^ (bytes.size() * kMultiplier);
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word;
    std::memcpy(&word, bytes.data(), 8);
    word *= kMultiplier;
    hash = (hash ^ ((word ^ (word >> kShift)) * kMultiplier)) * kMultiplier;
  }
  if (!bytes.empty()) {
    std::uint64_t tail = 0;
    std::memcpy(&tail, bytes.data(), bytes.size());
    hash = (hash ^ tail) * kMultiplier;
  }
  hash = (hash ^ (hash >> kShift)) * kMultiplier;
  return hash ^ (hash >> kShift);
}

// Three bytes hold four dense registers, the first in the lowest bits.
std::uint32_t load_quad(const char* at) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(at);
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16;
}

#ifdef __x86_64__
// Merges 32 registers at a step, short of the last ones, whose load would pass the end. Returns how many it did.
[[gnu::target("avx2")]] std::size_t merge_dense_avx2(Registers& registers, const char* packed) {
  using Quads = std::uint32_t __attribute__((vector_size(32)));
  const __m256i widen =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1));
  std::size_t done = 0;
  for (; done + 32 < kRegisters; done += 32, packed += 24) {
    const __m256i loaded =
        _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(packed + 12), reinterpret_cast<const __m128i*>(packed));
    const auto quads = reinterpret_cast<Quads>(_mm256_shuffle_epi8(loaded, widen));
    const Quads ranks = (quads & 0x3f) | (quads & 0xfc0) << 2 | (quads & 0x3f000) << 4 | (quads & 0xfc0000) << 6;
    auto* const merged = reinterpret_cast<__m256i*>(&registers[done]);
    _mm256_storeu_si256(merged, _mm256_max_epu8(_mm256_loadu_si256(merged), reinterpret_cast<__m256i>(ranks)));
  }
  return done;
}

// Ranks lie within a narrow band, so a quick pass for each beats one slow pass for all.
[[gnu::target("avx2")]] Histogram tally_avx2(const Registers& registers) {
  Histogram ranks{};
  for (std::size_t rank = 0, left = kRegisters; left > 0; left -= ranks[rank++]) {
    const __m256i wanted = _mm256_set1_epi8(static_cast<char>(rank));
    __m256i totals = _mm256_setzero_si256();
    for (std::size_t first = 0; first < kRegisters; first += 4096) {
      __m256i matches = _mm256_setzero_si256();
#pragma GCC unroll 8
      for (std::size_t at = first; at < first + 4096; at += 32) {
        const __m256i loaded = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&registers[at]));
        matches = _mm256_sub_epi8(matches, _mm256_cmpeq_epi8(loaded, wanted));
      }
      totals += _mm256_sad_epu8(matches, _mm256_setzero_si256());
    }
    ranks[rank] = static_cast<std::uint32_t>(totals[0] + totals[1] + totals[2] + totals[3]);
  }
  return ranks;
}
#endif

// Equal registers in the sparse form. 00llllll and 01llllll llllllll are zeros; 1rrrrrll is any other rank.
struct Run {
  static constexpr unsigned kMaxRank = 32;
  static constexpr unsigned kMaxRankedLength = 4;
  static constexpr unsigned kMaxShortLength = 64;

  unsigned rank;
  unsigned length;
  unsigned bytes = 0;

  // A two-byte run that the sketch cuts short reads as if a zero followed.
  static Run at(std::string_view sketch, std::size_t offset) {
    const unsigned code = static_cast<std::uint8_t>(sketch[offset]);
    if (code & 0x80) return {((code >> 2) & 0x1f) + 1, (code & 3) + 1, 1};
    if (!(code & 0x40)) return {0, code + 1, 1};
    const unsigned low = offset + 1 < sketch.size() ? static_cast<std::uint8_t>(sketch[offset + 1]) : 0;
    return {0, ((code & 0x3f) << 8 | low) + 1, 2};
  }

  void append_to(std::string& out) const {
    if (length == 0) return;
    if (rank > 0) return out.push_back(static_cast<char>(0x80 | (rank - 1) << 2 | (length - 1)));
    if (length > kMaxShortLength) out.push_back(static_cast<char>(0x40 | (length - 1) >> 8));
    out.push_back(static_cast<char>(length - 1));
  }
};

// Calls visit(first register, run). False if the runs do not cover the registers exactly.
template <typename Visit>
bool for_each_run(std::string_view sketch, Visit visit) {
  std::size_t first = 0;
  for (std::size_t offset = kHeaderSize; offset < sketch.size();) {
    const Run run = Run::at(sketch, offset);
    if (first + run.length > kRegisters) return false;
    visit(first, run);
    first += run.length;
    offset += run.bytes;
  }
  return first == kRegisters;
}

// Redis looks only five steps past an edit for runs to join. Looking further would give other bytes.
void join_runs(std::string& sketch, std::size_t offset) {
  for (int steps = 0; steps < 5 && offset + 1 < sketch.size(); ++steps) {
    const Run run = Run::at(sketch, offset);
    const Run next = run.rank > 0 ? Run::at(sketch, offset + 1) : Run{};
    if (run.rank > 0 && next.rank == run.rank && run.length + next.length <= Run::kMaxRankedLength) {
      sketch[offset] = static_cast<char>(sketch[offset] + next.length);
      sketch.erase(offset + 1, 1);
    } else {
      offset += run.bytes;
    }
  }
}

Update raise_as_dense(std::string& sketch, Observation seen) {
  if (!is_dense(sketch)) {
    Registers registers{};
    if (!merge_into(registers, sketch)) return Update::kCorrupt;
    store_dense(sketch, registers);
  }
  return raise_dense(sketch, seen);
}

// The two corrections of Ertl's estimator ("New cardinality estimation algorithms for HyperLogLog sketches").
double sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  for (double weight = 1, before = -1; sum != before; weight += weight) {
    before = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

double tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, before = -1; sum != before; weight *= 0.5) {
    before = sum;
    x = std::sqrt(x);
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

std::uint64_t estimate_from(const Histogram& ranks) {
  constexpr double kAlpha = 0.721347520444481703680;
  constexpr double kCount = kRegisters;
  double sum = kCount * tau((kCount - ranks[kRankBits + 1]) / kCount);
  for (int rank = kRankBits; rank >= 1; --rank) sum = (sum + ranks[rank]) * 0.5;
  sum += kCount * sigma(ranks[0] / kCount);
  return static_cast<std::uint64_t>(std::llround(kAlpha * kCount * kCount / sum));
}

}  // namespace

Observation observe(std::string_view element) {
  const std::uint64_t hash = hash_of(element);
  const int zeros = std::countr_zero(hash >> kIndexBits | std::uint64_t{1} << kRankBits);
  return {static_cast<std::uint16_t>(hash % kRegisters), static_cast<std::uint8_t>(zeros + 1)};
}

std::string make_empty() {
  std::string sketch = "HYLL";
  sketch.resize(kHeaderSize);
  sketch[kFormAt] = kSparse;
  Run{0, kRegisters}.append_to(sketch);
  return sketch;
}

bool is_valid(std::string_view sketch) {
  if (sketch.size() < kHeaderSize || !sketch.starts_with("HYLL")) return false;
  return is_dense(sketch) ? sketch.size() == kDenseSize : sketch[kFormAt] == kSparse;
}

bool is_dense(std::string_view sketch) { return sketch[kFormAt] == kDense; }

Update raise_dense(std::span<char> sketch, Observation seen) {
  char* const at = &sketch[kHeaderSize + std::size_t{seen.index} / 4 * 3];
  const int shift = seen.index % 4 * 6;
  std::uint32_t quad = load_quad(at);
  if ((quad >> shift & 63) >= seen.rank) return Update::kUnchanged;
  quad = (quad & ~(63U << shift)) | std::uint32_t{seen.rank} << shift;
  std::memcpy(at, &quad, 3);
  forget_count(sketch);
  return Update::kRaised;
}

Update raise(std::string& sketch, Observation seen, std::size_t sparse_limit) {
  if (is_dense(sketch) || seen.rank > Run::kMaxRank) return raise_as_dense(sketch, seen);

  std::size_t previous = kHeaderSize;
  std::size_t offset = kHeaderSize;
  unsigned first = 0;
  Run run{};
  while (true) {
    if (offset >= sketch.size()) return Update::kCorrupt;
    run = Run::at(sketch, offset);
    if (seen.index < first + run.length) break;
    first += run.length;
    previous = offset;
    offset += run.bytes;
  }
  if (run.rank >= seen.rank) return Update::kUnchanged;

  std::string pieces;
  Run{run.rank, seen.index - first}.append_to(pieces);
  Run{seen.rank, 1}.append_to(pieces);
  Run{run.rank, first + run.length - 1 - seen.index}.append_to(pieces);
  const bool grows = pieces.size() > run.bytes;
  if (grows && sketch.size() + pieces.size() - run.bytes > sparse_limit) return raise_as_dense(sketch, seen);
  sketch.replace(offset, run.bytes, pieces);
  join_runs(sketch, previous);
  forget_count(sketch);
  return Update::kRaised;
}

void store_dense(std::string& sketch, const Registers& registers) {
  sketch[kFormAt] = kDense;
  sketch.resize(kDenseSize);
  for (std::size_t i = 0; i < kRegisters; i += 4) {
    const std::uint32_t quad = registers[i] | registers[i + 1] << 6 | registers[i + 2] << 12 | registers[i + 3] << 18;
    std::memcpy(&sketch[kHeaderSize + i / 4 * 3], &quad, 3);
  }
}

bool merge_into(Registers& registers, std::string_view sketch) {
  const auto lift = [&](std::size_t index, unsigned rank) {
    registers[index] = std::max(registers[index], static_cast<std::uint8_t>(rank));
  };
  if (!is_dense(sketch)) {
    return for_each_run(sketch, [&](std::size_t first, Run run) {
      for (std::size_t i = 0; run.rank > 0 && i < run.length; ++i) lift(first + i, run.rank);
    });
  }
  std::size_t done = 0;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) done = merge_dense_avx2(registers, &sketch[kHeaderSize]);
#endif
  for (; done < kRegisters; done += 4) {
    const std::uint32_t quad = load_quad(&sketch[kHeaderSize + done / 4 * 3]);
    for (unsigned i = 0; i < 4; ++i) lift(done + i, quad >> 6 * i & 63);
  }
  return true;
}

std::uint64_t estimate(const Registers& registers) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return estimate_from(tally_avx2(registers));
#endif
  Histogram ranks{};
  for (const std::uint8_t rank : registers) ++ranks[rank];
  return estimate_from(ranks);
}

std::optional<std::uint64_t> estimate(std::string_view sketch) {
  if (is_dense(sketch)) {
    Registers registers{};
    return merge_into(registers, sketch) ? std::optional(estimate(registers)) : std::nullopt;
  }
  Histogram ranks{};
  if (!for_each_run(sketch, [&](std::size_t, Run run) { ranks[run.rank] += run.length; })) return std::nullopt;
  return estimate_from(ranks);
}

std::optional<std::uint64_t> cached_count(std::string_view sketch) {
  std::uint64_t count;
  std::memcpy(&count, &sketch[kCountAt], sizeof count);
  return count & kStaleCount ? std::nullopt : std::optional(count);
}

void cache_count(std::span<char> sketch, std::uint64_t count) { std::memcpy(&sketch[kCountAt], &count, sizeof count); }

void forget_count(std::span<char> sketch) { sketch[kHeaderSize - 1] |= static_cast<char>(0x80); }

std::string describe_runs(std::string_view sketch) {
  std::string text;
  for (std::size_t offset = kHeaderSize; offset < sketch.size();) {
    const Run run = Run::at(sketch, offset);
    if (!text.empty()) text += ' ';
    text += run.rank > 0 ? "v:" + std::to_string(run.rank) + "," : run.bytes == 1 ? "z:" : "Z:";
    text += std::to_string(run.length);
    offset += run.bytes;
  }
  return text;
}

}  // namespace redoubt::server::hyperloglog
