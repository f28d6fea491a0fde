#include "server/protocol/pulse.h"

#include <gtest/gtest.h>

#include "server/protocol/disk_watch.h"
#include "tests/unit/server/protocol/views.h"

namespace redoubt::server {
namespace {

// A primary and a replica. What one sends lies unread while the other is stopped.
class Pulsing : public testing::Test {
 protected:
  struct Side {
    Pulse pulse{member("other")};
    std::string unread;
    bool stopped = false;

    bool misses() const { return pulse.contact().is_missed(); }
  };

  Pulsing() {
    primary.pulse.set_pace({Pulse::Rate::kQuick}, now);
    primary.pulse.on_open(now);
    replica.pulse.on_open(now);
    pass(Millis(100));
  }

  // Timers go before input, as they may after a stall.
  void pass(Millis time) {
    for (const Instant until = now + time; now < until; now += Micros(500)) {
      for (auto [side, other] : {std::pair(&primary, &replica), std::pair(&replica, &primary)}) {
        if (side->stopped) continue;
        if (now >= side->pulse.next_time()) side->pulse.on_time(now);
        ever_missed |= side->misses();
        if (!side->unread.empty()) side->pulse.on_input(std::exchange(side->unread, {}), now);
        other->unread += side->pulse.take_output();
      }
    }
  }
  void stop(Side& side, Millis time) {
    side.stopped = true;
    pass(time);
    side.stopped = false;
  }

  Instant now{Seconds(100)};
  Side primary;
  Side replica;
  bool ever_missed = false;
};

TEST_F(Pulsing, EachSideMissesTheOtherWithinAPeriodAndTheLeastTimeout) {
  stop(primary, Millis(24));
  EXPECT_FALSE(ever_missed);
  stop(primary, Millis(12));
  EXPECT_TRUE(replica.misses());
  EXPECT_EQ(replica.pulse.contact().timeout, control::kLeastTimeout);
  pass(Seconds(120));
  EXPECT_FALSE(replica.misses());
  stop(replica, Millis(37));
  EXPECT_TRUE(primary.misses());
}

TEST_F(Pulsing, ADelayThatHasBeenSeenIsWaitedOutUntilItIsForgotten) {
  stop(primary, Millis(80));
  pass(Millis(20));
  ever_missed = false;
  for (int round = 0; round < 100; ++round) {
    stop(primary, Millis(80));
    pass(Millis(20));
  }
  EXPECT_FALSE(ever_missed);
  pass(Seconds(120));
  stop(primary, Millis(40));
  EXPECT_TRUE(replica.misses());
}

TEST_F(Pulsing, AnObserversOwnStallNeitherCountsNorTeachesPatience) {
  primary.stopped = true;
  stop(replica, Millis(500));
  pass(Millis(10));
  primary.stopped = false;
  pass(Millis(50));
  EXPECT_FALSE(ever_missed);
  stop(primary, Millis(40));
  EXPECT_TRUE(replica.misses());
}

TEST_F(Pulsing, AnExcusedMemberHasAllOfDownAfter) {
  primary.pulse.set_stalling(true, now);
  pass(Millis(15));
  stop(primary, Millis(950));
  EXPECT_FALSE(ever_missed);
  stop(primary, Millis(100));
  EXPECT_TRUE(replica.misses());
}

TEST_F(Pulsing, APrimaryThatFallsIdleOrStepsDownIsNotExpectedQuickly) {
  primary.pulse.set_pace({Pulse::Rate::kSteady}, now);
  pass(Seconds(5));
  primary.pulse.set_pace({Pulse::Rate::kSlow}, now);
  pass(Seconds(5));
  EXPECT_FALSE(ever_missed);
}

TEST_F(Pulsing, ALongSilenceEndsTheLinkAndANewOneIsAReunion) {
  stop(replica, Millis(900));
  EXPECT_FALSE(primary.pulse.is_dead_link(now));
  stop(replica, Millis(120));
  EXPECT_TRUE(primary.pulse.is_dead_link(now));
  replica.unread.clear();
  primary.pulse.on_open(now);
  replica.pulse.on_open(now);
  pass(Millis(5));
  EXPECT_TRUE(primary.pulse.take_reunion());
  EXPECT_FALSE(primary.misses());
}

TEST(Pulse, AMemberThatHasNeverSpokenIsNotMissed) {
  Pulse pulse(member("old"));
  pulse.on_open(Instant(Seconds(1)));
  for (int second = 2; second < 9; ++second) pulse.on_time(Instant(Seconds(second)));
  pulse.on_closed(true);
  EXPECT_EQ(pulse.contact().state, Contact::State::kUnknown);
}

TEST(DiskWatch, ACallHangsAfterItsPatienceAndTheTimeThatItsBytesNeed) {
  const auto looks_until_hung = [](std::uint64_t bytes, bool adaptive) {
    DiskWatch watch;
    int looks = 0;
    for (; !watch.is_hung(); ++looks) watch.on_look({1, bytes}, Millis(100), Seconds(1), adaptive, Instant());
    return looks;
  };
  EXPECT_EQ(looks_until_hung(0, true), 5);
  EXPECT_EQ(looks_until_hung(0, false), 11);
  EXPECT_EQ(looks_until_hung(20'000'000, true), 25);
}

TEST(DiskWatch, OneCallAfterAnotherIsNoHang) {
  DiskWatch watch;
  for (std::uint64_t step = 1; step < 100; step += 2)
    watch.on_look({step, 0}, Millis(100), Seconds(1), true, Instant());
  EXPECT_FALSE(watch.is_waiting());
}

}  // namespace
}  // namespace redoubt::server
