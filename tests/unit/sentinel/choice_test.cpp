#include "sentinel/promotion/choice.h"

#include <gtest/gtest.h>

namespace redoubt::sentinel {
namespace {

// Node 0 is the primary, and is down. All three are recorded.
class Choosing : public testing::Test {
 protected:
  void SetUp() override {
    for (const std::uint16_t port : {0, 1, 2}) {
      group.nodes.push_back({{std::to_string(port)}, {"first"}, {"host", port}});
      group.in_sync.push_back(group.nodes.back().member());
    }
    group.primary = group.in_sync[0];
  }
  control::NodeStatus& answers(std::size_t index, std::uint64_t offset, std::uint64_t epoch = 1) {
    return observations[index].status.emplace(control::NodeStatus{.node = group.nodes[index].id,
                                                                  .run = group.nodes[index].run,
                                                                  .position = {Epoch{epoch}, ReplOffset{offset}},
                                                                  .holds_data = offset > 0,
                                                                  .has_copy = offset > 0,
                                                                  .followed = group.nodes[index].run.text == "first",
                                                                  .keeps = control::Keeping::kLog});
  }
  control::NodeStatus& restarts(std::size_t index, std::uint64_t offset, std::uint64_t epoch = 1) {
    group.nodes[index].run = {"second"};
    return answers(index, offset, epoch);
  }
  std::string winner() {
    choice = choose_successor(group, observations);
    EXPECT_EQ(choice.explanation.advice.empty(), choice.promote.has_value());
    for (const Candidate& candidate : choice.explanation.candidates) EXPECT_NE(candidate.reason, "");
    return choice.promote ? choice.promote->candidate.node.text : "nobody";
  }

  Group group{.name = "g", .epoch = Epoch{1}};
  std::vector<NodeObservation> observations{3};
  Choice choice;
};

TEST_F(Choosing, TheFurthestAheadWinsAndPriorityBreaksTies) {
  group.nodes[2].priority = 1;
  answers(1, 11);
  answers(2, 10);
  EXPECT_EQ(winner(), "1");
  answers(2, 11);
  EXPECT_EQ(winner(), "2");
  EXPECT_EQ(choice.explanation.may_lose, "");
}

TEST_F(Choosing, CompleteFilesThatAreAheadOfEveryRecordedNodeAreLeftToAnOperator) {
  group.in_sync.pop_back();
  restarts(0, 10);
  restarts(1, 20);
  restarts(2, 900);
  EXPECT_EQ(winner(), "1");
  restarts(2, 900).proves = {{"first"}};
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, PriorityZeroMaintenanceAndUnrecordedNodesNeverWin) {
  answers(1, 10);
  answers(2, 20);
  group.in_sync.pop_back();
  EXPECT_EQ(winner(), "1");
  group.nodes[1].priority = 0;
  EXPECT_EQ(winner(), "nobody");
  group.nodes[1].priority = 1;
  group.nodes[1].maintenance = true;
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, AsyncSkipsAFirstCopyARestartAndANodeBelowItsFloor) {
  group.settings.durability = Durability::kAsync;
  group.in_sync.resize(1);
  answers(1, 10).has_copy = false;
  restarts(2, 20);
  EXPECT_EQ(winner(), "nobody");
  answers(1, 10);
  EXPECT_EQ(winner(), "1");
  group.nodes[1].must_reach = Position{Epoch{1}, ReplOffset{11}};
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, AfterARestartOfAllEveryNodeMustAnswer) {
  group.epoch = Epoch{2};
  restarts(0, 0);
  restarts(1, 50);
  EXPECT_EQ(winner(), "nobody");
  restarts(2, 20, 2).loading = true;
  EXPECT_EQ(winner(), "nobody");
  restarts(2, 20, 2);
  EXPECT_EQ(winner(), "2");
  EXPECT_EQ(choice.promote->basis, Promote::Basis::kRecovery);
  EXPECT_NE(choice.explanation.may_lose, "");
}

TEST_F(Choosing, OneProofOfTheRecordedRunIsEnough) {
  restarts(1, 9).proves = {{"older"}};
  EXPECT_EQ(winner(), "nobody");
  restarts(1, 9).proves = {{"first"}};
  EXPECT_EQ(winner(), "1");
  EXPECT_EQ(choice.explanation.may_lose, "");
  group.in_sync.erase(group.in_sync.begin() + 1);
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, ANodeLevelWithAWholeOneIsWholeToo) {
  group.nodes[1].priority = 0;
  answers(1, 10);
  restarts(2, 9);
  EXPECT_EQ(winner(), "nobody");
  restarts(2, 10);
  EXPECT_EQ(winner(), "2");
  EXPECT_EQ(choice.explanation.may_lose, "");
}

TEST_F(Choosing, OnlyTheGroupsOwnRecordedDataCounts) {
  group.in_sync.pop_back();
  restarts(0, 0);
  restarts(1, 90).home = {"another"};
  restarts(2, 50);
  EXPECT_EQ(winner(), "nobody");
  restarts(0, 10);
  EXPECT_EQ(winner(), "0");
  group.epoch = Epoch{2};
  group.losses = {{.epoch = Epoch{2}, .kept = {Epoch{1}, ReplOffset{5}}}};
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, AReplicaThatFailedToApplyTheStreamNeverWins) {
  answers(1, 10).has_copy = false;
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, AsyncPrefersARestartedPrimaryThatIsAheadAndSkipsAnAbsentee) {
  group.settings.durability = Durability::kAsync;
  group.in_sync.resize(1);
  answers(1, 10);
  restarts(0, 20).loading = true;
  EXPECT_EQ(winner(), "nobody");
  restarts(0, 20);
  EXPECT_EQ(winner(), "0");
  restarts(0, 5);
  EXPECT_EQ(winner(), "1");
  observations[0] = {};
  group.nodes[1].out_of_touch = true;
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, ANodeThatWouldEvictGoesLast) {
  answers(1, 10).overfull = true;
  EXPECT_EQ(winner(), "1");
  answers(2, 9);
  EXPECT_EQ(winner(), "2");
  observations[1].would_evict = true;
  observations[2] = {};
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, FilesThatShowAnEmptyGroupAreBelievedUnlessANodeHoldsData) {
  for (const std::size_t index : {0, 1, 2}) restarts(index, 10).holds_data = false;
  EXPECT_EQ(winner(), "0");
  restarts(1, 5);
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, TheLastHolderIsNotRemoved) {
  restarts(0, 0);
  restarts(1, 10);
  restarts(2, 5);
  EXPECT_FALSE(check_removal(group, observations, {"1"}));
  EXPECT_TRUE(check_removal(group, observations, {"2"}));
  observations[1] = {};
  restarts(2, 0);
  EXPECT_FALSE(check_removal(group, observations, {"1"}));
}

TEST_F(Choosing, AnEmptyPrimaryDoesNotOverwriteAReplicaThatCannotBePromoted) {
  group.nodes[1].priority = group.nodes[2].priority = 0;
  restarts(0, 0);
  answers(1, 10);
  answers(2, 10);
  EXPECT_EQ(winner(), "nobody");
}

TEST_F(Choosing, AGroupResumesEmptyOnlyIfItKeepsNoFiles) {
  group.nodes.resize(1);
  group.in_sync.resize(1);
  observations.resize(1);
  EXPECT_EQ(winner(), "nobody");
  control::NodeStatus& status = restarts(0, 0);
  status.view = Version{1};
  EXPECT_EQ(winner(), "nobody");
  status.keeps = control::Keeping::kNothing;
  EXPECT_EQ(winner(), "0");
  EXPECT_NE(choice.explanation.may_lose, "");
}

}  // namespace
}  // namespace redoubt::sentinel
