#include "server/features/types/hyperloglog/hyperloglog.h"

#include <gtest/gtest.h>

#include "common/base/random.h"

namespace redoubt::server::hyperloglog {
namespace {

TEST(HyperLogLog, BothFormsHoldWhatAnArrayOfRegistersDoes) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const std::size_t limit = seed % 3 == 0 ? 200 : 3000;
    // A narrow band of registers makes runs meet, split and join.
    const std::size_t band = seed % 2 ? 40 : kRegisters;
    const std::size_t start = random.below(2) ? 0 : kRegisters - band;
    std::string sketch = make_empty();
    Registers model{};
    for (int step = 0; step < 400; ++step) {
      const Observation seen{static_cast<std::uint16_t>(start + random.below(band)),
                             static_cast<std::uint8_t>(1 + random.below(random.below(300) == 0 ? 51 : 3))};
      const Update expected = seen.rank > model[seen.index] ? Update::kRaised : Update::kUnchanged;
      model[seen.index] = std::max(model[seen.index], seen.rank);
      ASSERT_EQ(raise(sketch, seen, limit), expected) << "seed " << seed;
      ASSERT_TRUE(is_valid(sketch) && (is_dense(sketch) || sketch.size() <= limit)) << "seed " << seed;
    }
    Registers held{};
    ASSERT_TRUE(merge_into(held, sketch)) << "seed " << seed;
    ASSERT_EQ(held, model) << "seed " << seed;
    ASSERT_EQ(estimate(sketch), estimate(model)) << "seed " << seed;
  }
}

TEST(HyperLogLog, EstimatesStayWithinFourStandardErrors) {
  std::string sketch = make_empty();
  EXPECT_EQ(estimate(sketch), 0);
  for (int added = 1, checkpoint = 1; added <= 300'000; ++added) {
    raise(sketch, observe("element:" + std::to_string(added)), 500);
    if (added < checkpoint) continue;
    checkpoint *= 2;
    EXPECT_NEAR(static_cast<double>(*estimate(sketch)), added, 4 * 0.0081 * added);
  }
  EXPECT_EQ(sketch.size(), 12304);
}

TEST(HyperLogLog, ARaisedRegisterMakesTheCachedCountStale) {
  std::string sketch = make_empty();
  raise(sketch, {7, 2}, 3000);
  cache_count(sketch, 1);
  raise(sketch, {7, 1}, 3000);
  EXPECT_EQ(cached_count(sketch), 1);
  raise(sketch, {7, 3}, 3000);
  EXPECT_EQ(cached_count(sketch), std::nullopt);
}

TEST(HyperLogLog, RunsThatDoNotAddUpAreReported) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::string sketch = make_empty();
    if (seed % 2) sketch.resize(kHeaderSize);
    for (std::size_t extra = 1 + random.below(40); extra > 0; --extra) {
      sketch.push_back(static_cast<char>(random() & (seed % 2 ? 0xbf : 0xff)));
    }
    Registers registers{};
    EXPECT_FALSE(merge_into(registers, sketch)) << "seed " << seed;
    EXPECT_EQ(estimate(sketch), std::nullopt) << "seed " << seed;
    EXPECT_EQ(raise(sketch, {kRegisters - 1, 40}, 3000), Update::kCorrupt) << "seed " << seed;
  }
}

}  // namespace
}  // namespace redoubt::server::hyperloglog
