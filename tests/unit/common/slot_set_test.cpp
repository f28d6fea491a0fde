#include "common/base/slot_set.h"

#include <gtest/gtest.h>

#include <bitset>

#include "common/base/random.h"

namespace redoubt {
namespace {

std::string reread(std::string_view text) {
  const Result<SlotSet> slots = SlotSet::parse(text);
  return slots ? to_string(*slots) : slots.error().message;
}

TEST(SlotSet, ReadsRangesInAnyOrder) {
  EXPECT_EQ(reread("0-8191,9000"), "0-8191,9000");
  EXPECT_EQ(reread(" 16383, 5 - 9,10,0-6\r\n"), "0-10,16383");
  EXPECT_EQ(reread(" "), "");
}

TEST(SlotSet, NamesThePartThatIsWrong) {
  EXPECT_EQ(reread("1,16384"), "\"16384\" is not a slot: slots are 0 to 16383");
  EXPECT_EQ(reread("-1"), "\"-1\" is not a slot: slots are 0 to 16383");
  EXPECT_EQ(reread("1-2-3"), "\"2-3\" is not a slot: slots are 0 to 16383");
  EXPECT_EQ(reread("1,"), "\"\" is not a slot: slots are 0 to 16383");
  EXPECT_EQ(reread("9-3"), "the slot range 9-3 ends before it starts");
}

TEST(SlotSet, TakesFromEitherEnd) {
  const SlotSet slots = SlotSet::parse("1-3,7,10-11").take();
  EXPECT_EQ(to_string(slots.lowest(5)), "1-3,7,10");
  EXPECT_EQ(to_string(slots.highest(4)), "3,7,10-11");
  EXPECT_EQ(slots.highest(99), slots);
  EXPECT_TRUE(slots.lowest(0).empty());
}

TEST(SlotSet, AgreesWithABitset) {
  constexpr std::size_t kSpan = 48;
  using Bits = std::bitset<kSpan>;
  const auto set_of = [](const Bits& bits) {
    SlotSet slots;
    for (std::size_t i = 0; i < kSpan; ++i) {
      if (bits[i * 7 % kSpan]) slots.add(static_cast<Slot>(i * 7 % kSpan));
    }
    return slots;
  };
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Bits left(random());
    const Bits right(random() << (seed % 40));
    EXPECT_EQ(set_of(left) | set_of(right), set_of(left | right));
    EXPECT_EQ(set_of(left) & set_of(right), set_of(left & right));
    EXPECT_EQ(set_of(left) - set_of(right), set_of(left & ~right));
    const SlotSet slots = set_of(left);
    EXPECT_EQ(slots.size(), left.count());
    for (std::size_t i = 0; i < kSpan; ++i) EXPECT_EQ(slots.contains(static_cast<Slot>(i)), left[i]);
  }
}

}  // namespace
}  // namespace redoubt
