#include "tests/sim/checks/history.h"

#include <gtest/gtest.h>

namespace redoubt::sim {
namespace {

using topology::Epoch;

const std::string kFirst = token_of(1);
const std::string kSecond = token_of(2);

Observation seen(std::string list, int called, int returned, const char* group = "a", int epoch = 1) {
  return {0, std::move(list), Moment(called), Moment(returned), {{group}, Epoch(epoch)}};
}

TEST(History, AListOnlyGrows) {
  History history;
  EXPECT_FALSE(history.add(seen(kFirst, 1, 2)));
  EXPECT_FALSE(history.add(seen(kFirst + kSecond, 3, 4)));
  EXPECT_TRUE(history.add(seen(kFirst, 5, 6)));
}

TEST(History, AConcurrentReadMayBeShorterButNotDifferent) {
  History history;
  EXPECT_FALSE(history.add(seen(kFirst, 1, 3)));
  EXPECT_FALSE(history.add(seen("", 2, 4)));
  EXPECT_TRUE(history.add(seen(kSecond, 2, 5)));
}

TEST(History, AWriteRunsOnceAndARefusedOneNever) {
  History history;
  EXPECT_TRUE(history.add(seen(kFirst + kFirst, 1, 2)));
  EXPECT_FALSE(history.refuse(0, kSecond));
  EXPECT_TRUE(history.add(seen(kFirst + kSecond, 3, 4)));
  EXPECT_FALSE(history.add({.key = 1, .list = kFirst}));
  EXPECT_TRUE(history.refuse(1, kFirst));
}

TEST(History, AnAnnouncedLossCoversOnlyWhatCameBeforeIt) {
  History history;
  EXPECT_FALSE(history.add(seen(kFirst, 1, 2)));
  history.announce({{{"a"}, Epoch(2)}, {0}, Moment(3)});
  EXPECT_FALSE(history.add(seen(kSecond, 4, 5, "a", 2)));
  EXPECT_FALSE(history.add(seen(kFirst, 6, 7, "a", 1)));  // The old primary, which has not heard.
  EXPECT_TRUE(history.add(seen("", 8, 9, "a", 3)));
}

TEST(History, AnAnnouncedLossCoversOnlyTheKeysOfItsGroup) {
  for (const bool has_moved : {true, false}) {
    History history;
    EXPECT_FALSE(history.add(seen(kFirst, 1, 2, "a")));
    history.announce({{{"b"}, Epoch(2)}, {has_moved ? 0U : 1U}, Moment(3)});
    EXPECT_EQ(history.add(seen("", 4, 5, "b", 2)).has_value(), !has_moved);
  }
}

}  // namespace
}  // namespace redoubt::sim
