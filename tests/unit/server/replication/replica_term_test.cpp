#include "server/protocol/replica_term.h"

#include <gtest/gtest.h>

namespace redoubt::server {
namespace {

using topology::ReplOffset;

ReplicaTerm::Signature member_signature() { return {topology::Epoch{2}, {"run"}}; }

TEST(ReplicaTerm, AMemberWaitsForItsFilesAfterWritesButNotAfterMarkers) {
  ReplicaTerm term = ReplicaTerm::after_resuming(member_signature(), ReplOffset{0});
  ASSERT_TRUE(term.awaited_writes()) << "an earlier connection may have left writes that are not in the files";
  term.on_durable(*term.awaited_writes());
  EXPECT_TRUE(term.on_applied({.ping = true}, ReplOffset{14}).confirms);
  EXPECT_FALSE(term.awaited_writes());

  EXPECT_FALSE(term.on_applied({.write = true}, ReplOffset{50}).confirms);
  const auto first = term.awaited_writes();
  ASSERT_TRUE(first);
  EXPECT_TRUE(term.on_applied({.write = true, .ping = true}, ReplOffset{100}).confirms);
  term.on_durable(*first);
  EXPECT_TRUE(term.awaited_writes()) << "the second write came after that wait began";
}

TEST(ReplicaTerm, ResumedDataJoinsTheEpochOnlyOnceItHasAllThatTheEpochBeganWith) {
  ReplicaTerm term = ReplicaTerm::after_resuming(member_signature(), ReplOffset{100});
  EXPECT_FALSE(term.on_applied({.write = true}, ReplOffset{99}).enters_epoch);
  EXPECT_TRUE(term.on_applied({.write = true}, ReplOffset{100}).enters_epoch);
  EXPECT_FALSE(term.on_applied({.write = true}, ReplOffset{101}).enters_epoch);
}

TEST(ReplicaTerm, AMemberPromisesNothingUntilItsCopyIsOnDisk) {
  ReplicaTerm term = ReplicaTerm::after_copy(member_signature());
  EXPECT_TRUE(term.awaits_copy_on_disk());
  ASSERT_TRUE(term.awaited_writes());
  term.on_durable(*term.awaited_writes());
  EXPECT_FALSE(term.awaits_copy_on_disk());
}

TEST(ReplicaTerm, OutsideAGroupAReplicaConfirmsAtOnceAndOnlyWhenAsked) {
  ReplicaTerm term = ReplicaTerm::after_copy(std::nullopt);
  EXPECT_TRUE(term.on_applied({}, ReplOffset{0}).confirms);
  EXPECT_FALSE(term.on_applied({.write = true, .ping = true}, ReplOffset{50}).confirms);
  EXPECT_TRUE(term.on_applied({.ack_request = true}, ReplOffset{87}).confirms);
  EXPECT_FALSE(term.awaited_writes());
}

}  // namespace
}  // namespace redoubt::server
