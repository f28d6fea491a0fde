#include "server/protocol/source_rules.h"

#include <gtest/gtest.h>

namespace redoubt::server {
namespace {

using enum CopyPacing::Failure;

TEST(SourceCopy, HoldsAllOnlyIfItGoesOnFromWhereTheDataStands) {
  const History branched{"own", "source", ReplOffset{100}};
  EXPECT_TRUE(copy_holds_all(branched, ReplOffset{100}, "source", ReplOffset{500}));
  EXPECT_FALSE(copy_holds_all(branched, ReplOffset{101}, "source", ReplOffset{500}));
  EXPECT_TRUE(copy_holds_all(branched, ReplOffset{101}, "own", ReplOffset{101}));
  EXPECT_FALSE(copy_holds_all(branched, ReplOffset{101}, "own", ReplOffset{100}));
  EXPECT_FALSE(copy_holds_all(branched, ReplOffset{100}, "other", ReplOffset{500}));
}

TEST(CopyPacing, AnUnusableCopyIsAskedForEverMoreSeldom) {
  CopyPacing pacing;
  Instant now;
  for (const int seconds : {15, 30, 60, 120, 240, 480, 600, 600}) {
    EXPECT_EQ(pacing.on_failure(kUnusable, now), Seconds(seconds));
    now += Seconds(seconds + 1);
  }
  EXPECT_EQ(pacing.on_failure(kBadCommand, now + Seconds(3600)), Seconds(0));
}

TEST(CopyPacing, AFailureThatMayPassIsTriedAgainAtOnceButNotForEver) {
  CopyPacing pacing;
  for (const int seconds : {0, 0, 15, 30}) EXPECT_EQ(pacing.on_failure(kBrokenOff, {}), Seconds(seconds));
}

}  // namespace
}  // namespace redoubt::server
