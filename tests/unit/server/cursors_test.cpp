#include "server/engine/cursors.h"

#include <gtest/gtest.h>

#include <deque>
#include <set>
#include <string>

#include "common/resp/scan_cursor.h"
#include "server/data/keyspace/scan_boundary.h"

namespace redoubt::server {
namespace {

TEST(Cursors, KeepTheirPlaceOnTheirOwnNodeAndFitADouble) {
  const Cursors cursors("run");
  const Slot last{kSlotCount - 1};
  const auto last_position = [](unsigned bits) { return ~std::uint32_t{0} << (32 - bits); };
  const ScanPlace member{last_position(kMemberPositionBits), ScanPlace::kMostRestarts};
  EXPECT_EQ(cursors.among_members(cursors.for_members(member)), member);
  EXPECT_LT(cursors.for_members(member), 1ULL << 53);
  const ScanPlace in_huge_slot{last_position(Cursors::position_bits(2'000'000)), ScanPlace::kMostRestarts};
  EXPECT_EQ(cursors.among_keys(cursors.for_keys(last, in_huge_slot)), in_huge_slot);
  EXPECT_EQ(resp::slot_of_cursor(cursors.for_keys(last, in_huge_slot)), last);
  EXPECT_LT(cursors.for_keys(last, in_huge_slot), 1ULL << 53);
  const ScanPlace usual{last_position(Cursors::position_bits(1'000'000))};
  EXPECT_EQ(cursors.among_keys(cursors.for_keys(last, usual)), usual);
  EXPECT_LT(cursors.for_keys(last, usual), 1ULL << 46);
}

TEST(Cursors, TheStartOfASlotIsTheSameOnEveryNode) {
  EXPECT_EQ(Cursors("one").for_keys(Slot{77}, {0, 3}), 77ULL << 32);
  EXPECT_EQ(Cursors("two").among_keys(77ULL << 32), ScanPlace{});
  EXPECT_EQ(Cursors("one").for_members({0, 3}), 0U);
}

TEST(Cursors, ThoseOfOtherRunsStartAgain) {
  const Cursors own("own");
  for (int run = 0; run < 1000; ++run) {
    const Cursors other(std::to_string(run));
    ASSERT_EQ(own.among_members(other.for_members({1U << 31, 2})), (ScanPlace{0, 3}));
    ASSERT_EQ(own.among_keys(other.for_keys(Slot{5}, {1U << 31, 2})), (ScanPlace{0, 3}));
  }
  EXPECT_TRUE(own.among_keys(Cursors("other").for_keys(Slot{5}, {1U << 31, ScanPlace::kMostRestarts})).must_finish());
}

TEST(ScanToBoundary, VisitsEachEntryOnceWhetherStepsAreCoarserOrFinerThanBuckets) {
  struct Entry {
    std::string text;
    std::string_view name() const { return text; }
  };
  std::deque<Entry> entries;
  HashIndex<Entry> index;
  for (int i = 0; i < 5000; ++i)
    index.insert(hash_bytes(std::to_string(i)), &entries.emplace_back(Entry{std::to_string(i)}));
  for (const unsigned bits : {3U, 10U, 20U}) {
    std::multiset<const Entry*> seen;
    const auto visit = [&](const Entry* entry) { seen.insert(entry); };
    std::uint32_t position = 0;
    do {
      position = scan_to_boundary(index, index.scan(position, visit), bits, visit);
      ASSERT_EQ(position << bits, 0U);
    } while (position != 0);
    EXPECT_EQ(seen.size(), entries.size());
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), entries.size());
  }
}

}  // namespace
}  // namespace redoubt::server
