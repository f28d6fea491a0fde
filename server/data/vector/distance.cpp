#include "server/data/vector/distance.h"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace redoubt::server {
namespace {

template <typename T>
[[gnu::always_inline]] inline T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// The compiler's vector types become SSE2 or NEON here, and AVX2 where they are inlined into a function that allows it.
template <typename T, bool kL2>
[[gnu::always_inline]] inline double real_distance(const char* a, const char* b, std::size_t bytes) {
  using Lanes [[gnu::vector_size(kVectorBlock)]] = T;
  Lanes sum{};
  Lanes other_sum{};  // The two take turns, so that an addition need not wait for the last.
  for (std::size_t at = 0; at < bytes; at += kVectorBlock) {
    Lanes x;
    Lanes y;
    std::memcpy(&x, a + at, kVectorBlock);
    std::memcpy(&y, b + at, kVectorBlock);
    if constexpr (kL2) y = x -= y;
    const Lanes grown = other_sum + x * y;
    other_sum = sum;
    sum = grown;
  }
  sum += other_sum;
  T total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
  if constexpr (sizeof(T) == sizeof(float)) total += (sum[4] + sum[5]) + (sum[6] + sum[7]);
  return kL2 ? total : 1 - total;
}

[[gnu::always_inline]] inline double hamming(const char* a, const char* b, std::size_t bytes) {
  int bits = 0;
  for (std::size_t at = 0; at < bytes; at += sizeof(std::uint64_t)) {
    bits += __builtin_popcountll(load<std::uint64_t>(a + at) ^ load<std::uint64_t>(b + at));
  }
  return bits;
}

[[gnu::always_inline]] inline double scaled(std::int32_t dot, const char* a_step, const char* b_step) {
  return 1 - static_cast<float>(dot) * load<float>(a_step) * load<float>(b_step);
}

double int8_dot(const char* a, const char* b, std::size_t bytes) {
  std::int32_t dot = 0;
  for (std::size_t at = 0; at < bytes; ++at) dot += static_cast<std::int8_t>(a[at]) * static_cast<std::int8_t>(b[at]);
  return scaled(dot, a + bytes, b + bytes);
}

constexpr Distance kPortable[] = {real_distance<float, true>,
                                  real_distance<float, false>,
                                  real_distance<double, true>,
                                  real_distance<double, false>,
                                  int8_dot,
                                  hamming};

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics): each has its portable twin above.
template <typename T, bool kL2>
[[gnu::target("avx2,fma")]] double real_distance_avx2(const char* a, const char* b, std::size_t bytes) {
  return real_distance<T, kL2>(a, b, bytes);
}

[[gnu::target("popcnt")]] double hamming_popcnt(const char* a, const char* b, std::size_t bytes) {
  return hamming(a, b, bytes);
}

// Codes lie within -127 and 127, so moving one's sign to the other overflows nothing.
[[gnu::target("avx2")]] double int8_dot_avx2(const char* a, const char* b, std::size_t bytes) {
  const __m256i ones = _mm256_set1_epi16(1);
  __m256i sum = _mm256_setzero_si256();
  for (std::size_t at = 0; at < bytes; at += kVectorBlock) {
    const __m256i x = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(a + at));
    const __m256i y = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(b + at));
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(x), _mm256_sign_epi8(y, x));
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, ones));
  }
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(sum), _mm256_extracti128_si256(sum, 1));
  half = _mm_hadd_epi32(half, half);
  return scaled(_mm_cvtsi128_si32(_mm_hadd_epi32(half, half)), a + bytes, b + bytes);
}
// NOLINTEND(portability-simd-intrinsics)

constexpr Distance kAvx2[] = {real_distance_avx2<float, true>,
                              real_distance_avx2<float, false>,
                              real_distance_avx2<double, true>,
                              real_distance_avx2<double, false>,
                              int8_dot_avx2,
                              hamming_popcnt};
#endif

}  // namespace

Distance portable_distance(Kernel kernel) { return kPortable[static_cast<std::size_t>(kernel)]; }

Distance fastest_distance(Kernel kernel) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return kAvx2[static_cast<std::size_t>(kernel)];
#endif
  return portable_distance(kernel);
}

}  // namespace redoubt::server
