#include "sentinel/daemon/sync_times.h"

#include <gtest/gtest.h>

namespace redoubt::sentinel {
namespace {

using namespace std::chrono_literals;

class RecentSyncs : public testing::Test {
 protected:
  void sync(Millis took, Millis rest = 0ms) {
    times.begin(now);
    times.end(now, now + took);
    now += took + rest;
  }

  SyncTimes times;
  Instant now{1000s};
};

TEST_F(RecentSyncs, OneHiccupDoesNotCountThoughItDelaysSeveral) {
  sync(3ms, 5s);
  for (const Millis took : {700ms, 900ms, 400ms}) sync(took);
  EXPECT_EQ(times.slowest(now), 3ms);
}

TEST_F(RecentSyncs, ASecondOneCountsForAMinute) {
  sync(470ms, 10s);
  sync(300ms);
  sync(1ms, 49s);
  EXPECT_EQ(times.slowest(now), 300ms);
  sync(2ms, 2s);
  EXPECT_EQ(times.slowest(now), 2ms);
}

TEST_F(RecentSyncs, ADiskThatIsAlwaysSlowCounts) {
  for (int count = 0; count < 20; ++count) sync(250ms);
  EXPECT_EQ(times.slowest(now), 250ms);
}

TEST_F(RecentSyncs, OneThatHangsCountsBeforeItEnds) {
  times.begin(now);
  EXPECT_EQ(times.slowest(now + 1s), 0ms);
  EXPECT_EQ(times.slowest(now + 90s), 90s);
  EXPECT_FALSE(times.is_idle(now + 90s, 1s));
  times.end(now, now + 100s);
  EXPECT_EQ(times.slowest(now + 160s), 100s);
  EXPECT_EQ(times.slowest(now + 161s), 0ms);
  EXPECT_TRUE(times.is_idle(now + 101s, 1s));
}

}  // namespace
}  // namespace redoubt::sentinel
