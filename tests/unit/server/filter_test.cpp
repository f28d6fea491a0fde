#include <gtest/gtest.h>

#include <bit>

#include "server/features/types/bloom/bloom_filter.h"
#include "server/features/types/cuckoo/cuckoo_filter.h"

namespace redoubt::server::filter {
namespace {

constexpr std::uint64_t kAnyRoom = UINT64_MAX;

std::string item(int number) { return "item" + std::to_string(number); }

template <typename T>
T make(const typename T::Shape& shape) {
  T filter(shape);
  EXPECT_EQ(filter.grow(kAnyRoom), Added::kYes);
  return filter;
}

template <typename T>
double false_positive_rate(const T& filter) {
  constexpr int kProbes = 50'000;
  int found = 0;
  for (int i = 1; i <= kProbes; ++i) found += filter.contains(item(-i)) ? 1 : 0;
  return static_cast<double>(found) / kProbes;
}

std::string dump(const Filter& filter) {
  std::string all;
  for (auto chunk = filter.chunk_after(0); chunk.cursor != 0; chunk = filter.chunk_after(chunk.cursor)) {
    all += chunk.bytes;
  }
  return all;
}

TEST(BloomFilter, MissesNothingAndKeepsItsRateAsItGrows) {
  constexpr int kItems = 10'000;
  const BloomFilter::Shape shapes[] = {{0.01, 100, 2}, {0.001, 1, 2}, {0.1, 500, 1}, {0.01, kItems, 0}, {0.3, 10, 4}};
  for (const BloomFilter::Shape& shape : shapes) {
    auto filter = make<BloomFilter>(shape);
    for (int i = 0; i < kItems; ++i) filter.add(item(i), kAnyRoom);
    for (int i = 0; i < kItems; ++i) ASSERT_TRUE(filter.contains(item(i))) << i;
    EXPECT_LE(false_positive_rate(filter), shape.error_rate) << shape.capacity;
    EXPECT_EQ(filter.layer_count() > 1, shape.expansion > 0);
  }
}

TEST(BloomFilter, ARefusedItemChangesNothing) {
  auto filter = make<BloomFilter>({0.001, 1, 2});
  EXPECT_EQ(filter.add("a", 0), Added::kYes);
  const std::string before = dump(filter);
  EXPECT_EQ(filter.add("b", 0), Added::kNoMemory);
  EXPECT_EQ(dump(filter), before);
}

TEST(BloomFilter, RefusesImpossibleHeaders) {
  const auto rate = std::bit_cast<std::uint64_t>(0.01);
  EXPECT_TRUE(BloomFilter::from_fields({rate, 100, 2, 2, 300}));
  const Fields impossible[] = {{rate, 100, 2, 2, 301}, {rate, 0, 2, 1, 0},          {rate, 100, 0, 2, 0},
                               {rate, 100, 2, 0, 0},   {rate, UINT64_MAX, 2, 1, 0}, {rate, 1, 1, UINT64_MAX, 0},
                               {0, 100, 2, 1, 0},      {UINT64_MAX, 100, 2, 1, 0}};
  for (const Fields& fields : impossible) EXPECT_FALSE(BloomFilter::from_fields(fields));
}

TEST(CuckooFilter, AFailedInsertLosesNothing) {
  auto filter = make<CuckooFilter>({128, 2, 20, 0});
  std::vector<int> taken;
  for (int i = 0; i < 1000; ++i) {
    const std::string before = dump(filter);
    if (filter.add(item(i), kAnyRoom) == Added::kYes) {
      taken.push_back(i);
    } else {
      ASSERT_EQ(dump(filter), before);
    }
  }
  EXPECT_GT(taken.size(), 200U);
  EXPECT_LE(taken.size(), 256U);
  for (const int i : taken) ASSERT_TRUE(filter.contains(item(i))) << i;
  EXPECT_LE(false_positive_rate(filter), 4.0 / 255 * 1.1);
}

TEST(CuckooFilter, DeletingSomeItemsKeepsTheOthersInEveryLayer) {
  constexpr int kItems = 10'000;
  for (const CuckooFilter::Shape& shape : {CuckooFilter::Shape{2, 3, 20, 2}, CuckooFilter::Shape()}) {
    auto filter = make<CuckooFilter>(shape);
    for (int i = 0; i < kItems; ++i) ASSERT_EQ(filter.add(item(i), kAnyRoom), Added::kYes);
    for (int i = 0; i < kItems; i += 2) ASSERT_TRUE(filter.remove(item(i))) << i;
    for (int i = 1; i < kItems; i += 2) ASSERT_TRUE(filter.contains(item(i))) << i;
    for (int i = 1; i < kItems; i += 2) ASSERT_TRUE(filter.remove(item(i))) << i;
    EXPECT_EQ(false_positive_rate(filter), 0);
  }
}

TEST(CuckooFilter, RefusesImpossibleHeaders) {
  const auto huge = CuckooFilter::from_fields({1 << 29, 2, 20, 1, 32, 0, 0});
  ASSERT_TRUE(huge);
  EXPECT_LT((*huge)->memory_usage(0), 4096U);
  const Fields impossible[] = {{3, 2, 20, 1, 1}, {4, 0, 20, 1, 1},  {4, 2, 0, 1, 1},    {4, 2, 20, 3, 1},
                               {4, 2, 20, 0, 2}, {4, 2, 20, 1, 33}, {4, 2, 20, 1, 1, 9}};
  for (const Fields& fields : impossible) EXPECT_FALSE(CuckooFilter::from_fields(fields));
}

}  // namespace
}  // namespace redoubt::server::filter
