#include "server/protocol/lag_guard.h"

#include <gtest/gtest.h>

#include "server/protocol/copy_backoff.h"

namespace redoubt::server {
namespace {

using enum LagGuard::Verdict;

constexpr std::size_t kMB = 1'000'000;

// Writers and a replica, each at a rate of its own, a millisecond at a time.
struct Race {
  // Ends early if the replica is cut off.
  LagGuard::Verdict run(Seconds time, std::size_t write_rate, std::size_t read_rate) {
    for (const Instant until = now + time; now < until && verdict <= kHoldWriters; now += Millis(1)) {
      if (verdict == kCarryOn) written += write_rate / 1000;
      const std::size_t copied = std::min(copy_left, read_rate / 1000);
      guard.on_copy_sent(copied);
      copy_left -= copied;
      if (copy_left == 0) sent = std::min(written, sent + read_rate / 1000);
      if (read_rate > 0) heard = now;
      verdict = guard.judge({ReplOffset{written}, ReplOffset{sent}, heard, copy_left == 0}, limits, now);
      held = verdict == kHoldWriters ? held + Millis(1) : Millis(0);
      longest_hold = std::max(longest_hold, held);
    }
    return verdict == kHoldWriters ? kCarryOn : verdict;
  }

  LagGuard guard;
  LagGuard::Limits limits{.hard_bytes = 100 * kMB};
  LagGuard::Verdict verdict = kCarryOn;
  Instant now{Seconds(100)};
  Instant heard = now;
  std::size_t written = 0;
  std::size_t sent = 0;
  std::size_t copy_left = 0;
  Millis held{};
  Millis longest_hold{};
};

TEST(LagGuard, SlowsWritersToTheSpeedOfAReplicaThatReadsWell) {
  Race race;
  EXPECT_EQ(race.run(Seconds(60), 500 * kMB, 50 * kMB), kCarryOn);
  EXPECT_GT(race.written, 60 * 50 * kMB);
  EXPECT_LT(race.longest_hold, Millis(50));
}

TEST(LagGuard, CutsOffAReplicaThatCrawlsOrIsSilent) {
  EXPECT_EQ(Race().run(Seconds(20), 500 * kMB, kMB / 10), kOverHardLimit);
  EXPECT_EQ(Race().run(Seconds(3), 500 * kMB, 0), kOverHardLimit);
}

TEST(LagGuard, AppliesTheSoftLimitOnlyAfterItsTime) {
  Race race{.limits = {100 * kMB, 10 * kMB, Seconds(5)}};
  EXPECT_EQ(race.run(Seconds(5), 500 * kMB, 50 * kMB), kCarryOn);
  EXPECT_EQ(race.run(Seconds(1), 500 * kMB, 50 * kMB), kOverSoftLimit);
}

TEST(LagGuard, LetsAReplicaTakeOneWriteOfAnySize) {
  Race race{.limits = {kMB, kMB / 4, Seconds(1)}};
  race.run(Seconds(1), 0, 5 * kMB);
  race.written += 500 * kMB;
  EXPECT_EQ(race.run(Seconds(150), kMB, 5 * kMB), kCarryOn);
  EXPECT_EQ(race.sent, race.written);
  EXPECT_EQ(race.longest_hold, Millis(0));
}

TEST(LagGuard, HoldsNoWriterForLongerThanItsPatience) {
  Race race;
  for (int i = 0; i < 2; ++i) {
    race.written += 500 * kMB;
    EXPECT_EQ(race.run(Seconds(5), 1000, kMB), kCarryOn);
  }
  EXPECT_EQ(race.longest_hold, LagGuard::kPatience);
}

TEST(LagGuard, SeesALongCopyThroughUnderAnyLoad) {
  Race race{.limits = {100 * kMB, 10 * kMB, Seconds(5)}, .copy_left = 3000 * kMB};
  EXPECT_EQ(race.run(Seconds(300), 500 * kMB, 30 * kMB), kCarryOn);
  EXPECT_LT(race.written - race.sent, race.limits.hard_bytes);
}

TEST(CopyBackoff, AfterASecondFailureWaitsForALullOrForAPauseThatDoubles) {
  const net::Address replica{"replica", 1};
  CopyBackoff backoff;
  Instant now{Seconds(100)};
  ReplOffset end{};
  const auto may_copy_after = [&](int seconds, std::size_t rate) {
    for (; seconds > 0; --seconds) backoff.on_tick(end = after(end, rate), now += Seconds(1));
    return backoff.may_copy(replica, now);
  };
  EXPECT_TRUE(may_copy_after(10, kMB));
  backoff.on_cut_off(replica, now);
  EXPECT_TRUE(may_copy_after(1, kMB));
  for (const int pause : {30, 60}) {
    backoff.on_cut_off(replica, now);
    EXPECT_TRUE(backoff.may_copy({"another", 1}, now));
    EXPECT_FALSE(may_copy_after(pause - 1, kMB));
    EXPECT_TRUE(may_copy_after(1, kMB));
  }
  backoff.on_cut_off(replica, now);
  EXPECT_TRUE(may_copy_after(6, kMB / 3));
}

}  // namespace
}  // namespace redoubt::server
