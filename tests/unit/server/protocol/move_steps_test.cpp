#include <gtest/gtest.h>

#include "server/protocol/move_source.h"
#include "server/protocol/move_target.h"

namespace redoubt::server {
namespace {

using Action = MoveSource::Action;
using Actions = MoveTarget::Actions;

constexpr Instant kNow{Seconds(100)};
constexpr MoveSource::Limits kLimits{
    .window = 1000, .hold_lag = 10, .write_allowance = 100, .blocked_writes = 30, .paused_backlog = 5000};

MoveSource copying(std::uint64_t bytes, const topology::MoveIntent& intent = {}) {
  MoveSource source(intent, kLimits);
  EXPECT_EQ(source.on_target_ready(), Action::kStartCopy);
  source.on_copied(bytes);
  return source;
}

MoveSource holding() {
  MoveSource source = copying(0);
  EXPECT_EQ(source.on_copy_finished(), Action::kSendEnd);
  return source;
}

TEST(MoveSource, HoldsOnlyOnceTheLagIsSmall) {
  MoveSource source = copying(500);
  source.on_sent(500, kNow);
  EXPECT_EQ(source.on_copy_finished(), Action::kNone);
  EXPECT_EQ(source.on_confirmed(489), Action::kNone);
  EXPECT_FALSE(source.holds_slots());
  EXPECT_EQ(source.on_confirmed(490), Action::kSendEnd);
  EXPECT_TRUE(source.holds_slots());
  EXPECT_FALSE(source.keeps_writes());
  EXPECT_EQ(source.on_replicated(), Action::kNone);
  EXPECT_EQ(source.on_end_confirmed(), Action::kCommit);
  EXPECT_TRUE(source.holds_slots());
}

TEST(MoveSource, HoldsOnlyOnceATargetThatKeepsFilesHasSaved) {
  MoveSource source({}, kLimits);
  EXPECT_EQ(source.on_target_ready(true), Action::kStartCopy);
  EXPECT_EQ(source.on_copy_finished(), Action::kAskToSave);
  source.on_save_asked(5);
  source.on_sent(5, kNow);
  EXPECT_EQ(source.on_tick(), Action::kNone);  // A target that does not answer makes no progress.
  EXPECT_EQ(source.on_confirmed(5), Action::kNone);
  EXPECT_EQ(source.on_tick(), Action::kAskToSave);
  EXPECT_TRUE(source.keeps_writes());
  EXPECT_FALSE(source.holds_slots());
  EXPECT_EQ(source.on_target_saved(), Action::kSendEnd);
}

TEST(MoveSource, ABrokenLinkAsksForAnAbortButDoesNotEndTheHold) {
  MoveSource source = holding();
  EXPECT_EQ(source.on_failure("link"), Action::kAbort);
  EXPECT_TRUE(source.holds_slots());
  EXPECT_EQ(source.on_end_confirmed(), Action::kNone);
  EXPECT_EQ(source.failure(), "link");
}

TEST(MoveSource, NeverAbortsAfterAskingToCommit) {
  MoveSource source = holding();
  EXPECT_EQ(source.on_end_confirmed(), Action::kNone);
  EXPECT_EQ(source.on_replicated(), Action::kCommit);
  EXPECT_EQ(source.on_failure("link"), Action::kNone);
  EXPECT_EQ(source.phase(), MoveSource::Phase::kCommitting);
}

TEST(MoveSource, DistrustsConfirmationsOfWhatItNeverSent) {
  EXPECT_EQ(copying(500).on_confirmed(1), Action::kAbort);
  EXPECT_EQ(copying(500).on_end_confirmed(), Action::kAbort);
}

TEST(MoveSource, CatchesUpWithAWriterFasterThanTheStream) {
  MoveSource source = copying(2000);
  std::uint64_t produced = 2000;
  std::uint64_t confirmed = 0;
  std::uint64_t longest_wait = 0;
  for (std::uint64_t round = 0, waited = 0; !source.holds_slots(); ++round) {
    ASSERT_LT(round, 1000U);
    for (++waited; !source.slows_writers(); produced += 7, waited = 0) ASSERT_EQ(source.on_write(7), Action::kNone);
    longest_wait = std::max(longest_wait, waited);
    if (round == 50) {
      ASSERT_EQ(source.on_copy_finished(), Action::kNone);
    }
    const std::uint64_t bytes = std::min<std::uint64_t>(20, produced - confirmed);
    source.on_sent(bytes, kNow);
    ASSERT_NE(source.on_confirmed(confirmed += bytes), Action::kAbort);
  }
  EXPECT_LE(longest_wait, 1U);
}

TEST(MoveSource, KeepsToItsWindowAndItsBandwidth) {
  MoveSource unlimited = copying(5000);
  unlimited.on_sent(900, kNow);
  EXPECT_EQ(unlimited.sendable(kNow), 100U);

  MoveSource limited = copying(5000, {.max_bytes_per_second = 500});
  std::uint64_t sent = 0;
  for (Instant now = kNow; now < kNow + Seconds(1); now = limited.next_send(now).value_or(now)) {
    sent += limited.sendable(now);
    limited.on_sent(limited.sendable(now), now);
  }
  EXPECT_NEAR(static_cast<double>(sent), 500, 20);
}

// It has used up its bandwidth for the moment.
MoveSource at_its_limit() {
  MoveSource source = copying(20, {.max_bytes_per_second = 500});
  source.on_sent(20, kNow);
  EXPECT_EQ(source.on_confirmed(20), Action::kNone);
  EXPECT_EQ(source.sendable(kNow), 0U);
  return source;
}

TEST(MoveSource, WritesTravelOutsideTheLimitAndAreNoProgressOfTheCopy) {
  MoveSource source = at_its_limit();
  const std::optional<Instant> due = source.next_send(kNow);
  for (std::uint64_t position = 70; position < 5000; position += 50) {
    ASSERT_EQ(source.on_write(50), Action::kNone);
    ASSERT_FALSE(source.slows_writers());
    ASSERT_GE(source.room(), 50U);
    source.on_writes_sent(50);
    ASSERT_EQ(source.on_confirmed(position), Action::kNone);
  }
  EXPECT_EQ(source.next_send(kNow), due);
  EXPECT_EQ(source.report().bytes_moved, 20U);
}

TEST(MoveSource, TheLimitGivesWayBeforeAWriterWouldWait) {
  MoveSource source = at_its_limit();
  EXPECT_EQ(source.sendable(kNow, 29), 0U);
  EXPECT_EQ(source.sendable(kNow, 30), 1000U);
  EXPECT_EQ(source.on_write(90), Action::kNone);
  EXPECT_FALSE(source.slows_writers());
  EXPECT_EQ(source.sendable(kNow), 1000U);
  source.on_copied(900);
  source.on_sent(900, kNow);
  EXPECT_EQ(source.next_send(kNow), kNow + Seconds(1));
}

TEST(MoveSource, ALimitedCopyIsRenewedInPlaceOfKeepingManyWrites) {
  MoveSource source = at_its_limit();
  EXPECT_EQ(source.on_write(90), Action::kNone);
  EXPECT_FALSE(source.renews_copy(49));
  EXPECT_TRUE(source.renews_copy(90));
  EXPECT_FALSE(copying(0).renews_copy(90));
  source.on_writes_discarded(90);
  EXPECT_EQ(source.sendable(kNow), 0U);
  EXPECT_EQ(source.on_copy_finished(), Action::kSendEnd);
}

TEST(MoveSource, WritersGoOnForAsLongAsTheTargetSaves) {
  MoveSource source({}, kLimits);
  EXPECT_EQ(source.on_target_ready(true), Action::kStartCopy);
  EXPECT_EQ(source.on_copy_finished(), Action::kAskToSave);
  for (std::uint64_t position = 8; position < 1000; position += 8) {
    ASSERT_FALSE(source.slows_writers());
    ASSERT_EQ(source.on_write(8), Action::kNone);
    source.on_writes_sent(8);
    ASSERT_EQ(source.on_confirmed(position), Action::kNone);
  }
}

TEST(MoveSource, APauseSendsNothingAndNeitherSlowsNorHoldsClients) {
  MoveSource source = copying(0, {.paused = true});
  EXPECT_EQ(source.on_copy_finished(), Action::kNone);
  EXPECT_EQ(source.on_write(4000), Action::kNone);
  EXPECT_EQ(source.sendable(kNow), 0U);
  EXPECT_FALSE(source.slows_writers());
  EXPECT_EQ(MoveSource(source).on_write(1001), Action::kAbort);
  EXPECT_EQ(source.on_intent({.paused = false}), Action::kNone);
  EXPECT_FALSE(source.slows_writers());
  EXPECT_EQ(source.sendable(kNow), 1000U);
}

TEST(MoveTarget, AcceptsOneStreamEver) {
  MoveTarget target;
  EXPECT_EQ(target.on_stream_offered(), Actions{.accept = true});
  EXPECT_EQ(target.on_stream_offered(), Actions{});
  EXPECT_EQ(target.on_link_lost(), Actions{.abort = true});
  EXPECT_EQ(target.on_stream_offered(), Actions{});
}

TEST(MoveTarget, ConfirmsTheEndOnlyAfterAWaitThatBeganAfterIt) {
  MoveTarget target;
  EXPECT_TRUE(target.on_stream_offered().accept);
  EXPECT_EQ(target.on_applied(10), Actions{.await_replicas = true});
  EXPECT_EQ(target.on_applied(5), Actions{});
  EXPECT_FALSE(target.holds_slots());
  EXPECT_EQ(target.on_end_marker(), Actions{});
  EXPECT_TRUE(target.holds_slots());
  EXPECT_EQ(target.on_replicated(), (Actions{.confirm = true, .await_replicas = true}));
  EXPECT_EQ(target.confirmed(), 10U);
  EXPECT_EQ(target.on_replicated(), Actions{.confirm_end = true});
  EXPECT_EQ(target.on_link_lost(), Actions{});
}

TEST(MoveTarget, SaysOnceThatItHasSavedAndOnlyIfAsked) {
  MoveTarget target;
  EXPECT_TRUE(target.on_stream_offered().accept);
  EXPECT_EQ(target.on_saved(), Actions{});
  EXPECT_EQ(target.on_save_asked(), Actions{.save = true});
  EXPECT_EQ(target.on_saved(), Actions{.confirm_saved = true});
  EXPECT_EQ(target.on_save_asked(), Actions{});
  EXPECT_EQ(target.on_saved(), Actions{});
}

TEST(MoveTarget, ConfirmsNothingAfterAFailure) {
  MoveTarget target;
  EXPECT_TRUE(target.on_stream_offered().accept);
  EXPECT_TRUE(target.on_end_marker().await_replicas);
  EXPECT_EQ(target.on_failure("flush"), Actions{.abort = true});
  EXPECT_EQ(target.on_replicated(), Actions{});
}

}  // namespace
}  // namespace redoubt::server
