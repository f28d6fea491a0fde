#include "server/features/types/bitmap/bits.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/random.h"

namespace redoubt::server::bits {
namespace {

// Long runs of equal bytes reach the paths that skip whole words.
std::string random_bytes(Random& random, std::size_t longest) {
  std::string bytes(1 + random.below(longest), random.below(2) ? '\0' : '\xff');
  for (std::size_t edits = random.below(2) ? random.below(3) : bytes.size(); edits > 0; --edits) {
    bytes[random.below(bytes.size())] = static_cast<char>(random());
  }
  return bytes;
}

TEST(Bits, BitZeroIsTheHighestOfTheFirstByte) {
  std::string bytes(2, '\0');
  set(bytes, 0, true);
  set(bytes, 15, true);
  EXPECT_EQ(bytes, "\x80\x01");
  EXPECT_TRUE(get(bytes, 15));
  EXPECT_FALSE(get(bytes, 16));
}

TEST(Bits, CountAndFindAgreeWithABitByBitScan) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const std::string bytes = random_bytes(random, 100);
    const auto [first, last] = std::minmax({random.below(bytes.size() * 8), random.below(bytes.size() * 8)});
    std::uint64_t ones = 0;
    std::optional<std::uint64_t> earliest[2];
    for (std::uint64_t at = last + 1; at-- > first;) {
      ones += get(bytes, at);
      earliest[get(bytes, at)] = at;
    }
    ASSERT_EQ(bits::count(bytes, {first, last}), ones) << "seed " << seed;
    ASSERT_EQ(bits::find(bytes, {first, last}, false), earliest[0]) << "seed " << seed;
    ASSERT_EQ(bits::find(bytes, {first, last}, true), earliest[1]) << "seed " << seed;
  }
}

TEST(Bits, OperationsFollowTheirTruthTables) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Random random(seed);
    const auto operation = static_cast<Operation>(seed % 8);
    std::vector<std::string> sources(operation == Operation::kNot ? 1 : 2 + random.below(3));
    for (std::string& source : sources) source = random_bytes(random, 1200);
    std::string out(std::ranges::max(sources, {}, &std::string::size).size(), '?');
    combine(operation, std::vector<std::string_view>(sources.begin(), sources.end()), out);
    for (std::uint64_t at = 0; at < out.size() * 8; ++at) {
      const auto ones = std::ranges::count_if(sources, [at](const std::string& source) { return get(source, at); });
      const bool first = get(sources[0], at);
      const bool truth[] = {ones == std::ssize(sources), ones > 0,           ones % 2 == 1,     !first,
                            first && ones == 1,          !first && ones > 0, first && ones > 1, ones == 1};
      ASSERT_EQ(get(out, at), truth[seed % 8]) << "seed " << seed;
    }
  }
}

TEST(Bits, AFieldHoldsItsValueAndLeavesItsNeighbours) {
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    Random random(seed);
    const bool is_signed = random.below(2);
    const Field field{random.below(40), 1 + static_cast<int>(random.below(is_signed ? 64 : 63)), is_signed};
    const std::int64_t value = *field.fit(static_cast<std::int64_t>(random()), Overflow::kWrap);
    std::string bytes = random_bytes(random, 20) + std::string(14, '\x5a');
    std::string expected = bytes;
    for (int i = 0; i < field.width; ++i) set(expected, field.offset + i, value >> (field.width - 1 - i) & 1);
    field.write(bytes, value);
    ASSERT_EQ(bytes, expected) << "seed " << seed;
    ASSERT_EQ(field.read(bytes), value) << "seed " << seed;
  }
}

TEST(Bits, OverflowWrapsSaturatesOrFails) {
  EXPECT_EQ((Field{0, 8, true}.fit(128, Overflow::kWrap)), -128);
  EXPECT_EQ((Field{0, 8, false}.fit(-1, Overflow::kWrap)), 255);
  EXPECT_EQ((Field{0, 8, false}.fit(-1, Overflow::kSaturate)), 0);
  EXPECT_EQ((Field{0, 64, true}.fit(static_cast<__int128>(INT64_MAX) + 1, Overflow::kSaturate)), INT64_MAX);
  EXPECT_EQ((Field{0, 4, true}.fit(8, Overflow::kFail)), std::nullopt);
  EXPECT_EQ((Field{0, 4, true}.fit(-8, Overflow::kFail)), -8);
}

}  // namespace
}  // namespace redoubt::server::bits
