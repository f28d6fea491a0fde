// The checks can fail: each test breaks one rule, and finds a seed that fails for it and passes without it.
#include <gtest/gtest.h>

#include <cstdio>

#include "tests/sim/simulation.h"

namespace redoubt::sim {
namespace {

struct Shape {
  std::size_t groups = 1;
  std::size_t nodes_per_group = 2;
  Persistence persistence = Persistence::kAlways;
  bool sync = true;
};

void expect_caught(Sabotage sabotage, std::string_view complaint, Shape shape = {}) {
  constexpr std::uint64_t kMostSeeds = 300;
  for (std::uint64_t seed = 1; seed <= kMostSeeds; ++seed) {
    Scenario scenario = scenario_for(seed);
    scenario.sync = shape.sync;
    scenario.reconfigures = false;
    scenario.min_in_sync = 0;
    scenario.groups = shape.groups;
    scenario.nodes_per_group = shape.nodes_per_group;
    scenario.persistence = shape.persistence;
    scenario.sabotage = sabotage;
    const std::string violation = simulate(scenario).violation;
    if (violation.find(complaint) == std::string::npos) continue;
    std::printf("Seed %s: %s\n", std::to_string(seed).c_str(), violation.c_str());
    scenario.sabotage = Sabotage::kNone;
    EXPECT_EQ(simulate(scenario).violation, "") << "seed " << seed << " fails without the sabotage too";
    return;
  }
  ADD_FAILURE() << "no seed said: " << complaint;
}

constexpr std::string_view kNotLinearizable = "is not linearizable";
constexpr std::string_view kWriteMissing = "lacks an acknowledged write";

TEST(Sabotage, Rule1RepliesWaitForAMarker) { expect_caught(Sabotage::kReadsAreNotHeld, kNotLinearizable); }
TEST(Sabotage, Rule2TheWaitSetContainsTheRecord) { expect_caught(Sabotage::kDropWithoutWaiting, kWriteMissing); }
TEST(Sabotage, Rule3ANewEpochEndsConfirmations) { expect_caught(Sabotage::kConfirmOldEpoch, kNotLinearizable); }
TEST(Sabotage, Rule4AMemberGetsNoFullCopy) { expect_caught(Sabotage::kCopyToAwaitedReplica, kWriteMissing); }

TEST(Sabotage, Rule5AWriteNeedsEnoughHolders) {
  expect_caught(Sabotage::kIgnoreMinInSync, "fewer holders", {.nodes_per_group = 3});
}

TEST(Sabotage, Rule6OnlySyncedDisksRecoverWithoutLoss) {
  expect_caught(Sabotage::kConfirmBeforeSync, kWriteMissing, {.persistence = Persistence::kSnapshots});
}

TEST(Sabotage, Rule6AsksHowTheDataWasWritten) {
  expect_caught(Sabotage::kTrustPresentSetting, kWriteMissing, {.persistence = Persistence::kChanging});
}

TEST(Sabotage, ASwitchoverHoldsWrites) {
  expect_caught(Sabotage::kSwitchoverWithoutHold, "switchover lost", {.sync = false});
}

TEST(Sabotage, AMoveHoldsItsSlots) { expect_caught(Sabotage::kMoveWithoutHold, "does not own", {.groups = 2}); }
TEST(Sabotage, AMoveCarriesLaterWrites) { expect_caught(Sabotage::kMoveLosesWrites, kNotLinearizable, {.groups = 2}); }
TEST(Sabotage, VotesOutliveARestart) { expect_caught(Sabotage::kSentinelsForgetVotes, "sentinels disagree"); }
TEST(Sabotage, ADeposedPrimaryRejoins) { expect_caught(Sabotage::kViewsAreLost, "did not heal"); }

}  // namespace
}  // namespace redoubt::sim
