// Jobs from start to end: the schedule, and the changes that it and the nodes propose.
#include <gtest/gtest.h>

#include "clusterd/jobs/schedule.h"
#include "common/topology/change.h"
#include "common/topology/draft.h"
#include "common/topology/node_view.h"

namespace redoubt::clusterd {
namespace {

using namespace topology;
using Order = SteerJob::Order;

JobStep step(std::string_view slots, std::string source, std::string target) {
  return {SlotSet::parse(slots).take(), std::move(source), std::move(target)};
}

// Cluster "shop": groups a and b have half the slots each, c and d none. Each group has one replica.
class JobLife : public testing::Test {
 protected:
  JobLife() {
    for (const std::string name : {"a", "b", "c", "d"}) {
      now_.groups.put({.name = name, .primary = {{name + "1"}}, .nodes = {{.id = {name + "1"}}, {.id = {name + "2"}}}});
    }
    must(CreateCluster{"shop", {{"a", SlotSet::range(0, 8191)}, {"b", SlotSet::range(8192, 16383)}, {"c"}, {"d"}}});
  }

  // Why the change is refused; empty if it is made.
  std::string refusal(const Change& change) {
    Result<Topology, Refusal> next = topology::apply(now_, change, unix_millis(++clock_));
    if (!next) return next.error().reason;
    now_ = next.take();
    return "";
  }
  void must(const Change& change) { ASSERT_EQ(refusal(change), ""); }

  static StartJob migration(std::string id, std::vector<JobStep> steps) {
    return {{.id = {std::move(id)}, .cluster = "shop", .steps = std::move(steps)}};
  }
  static StartJob drain(std::string id, std::string group, std::vector<JobStep> steps) {
    return {{{std::move(id)}, JobKind::kDrain, {}, "shop", std::move(group), std::move(steps)}};
  }

  static StartJob in_batches(StartJob start, std::uint64_t bytes = 100) {
    start.job.batch_bytes = bytes;
    return start;
  }
  static BeginMove batch(std::size_t first, std::vector<std::size_t> rest) { return {{"j"}, first, std::move(rest)}; }

  std::size_t schedule(const std::string& id, std::string_view down = "") {
    const auto moves = next_moves(now_, job(id), [&](const Group& group) { return group.name != down; });
    for (const BeginMove& move : moves) must(move);
    return moves.size();
  }
  const Job& job(const std::string& id) const { return *now_.jobs.find({id}); }
  std::string slots_of(std::string_view group) const {
    return to_string(now_.clusters.find("shop")->find_shard(group)->slots);
  }

  Topology now_;
  std::int64_t clock_ = 0;
};

TEST_F(JobLife, OneChangeMovesTheOwnerAndEndsTheJob) {
  must(migration("j", {step("0-9", "a", "c")}));
  ASSERT_EQ(schedule("j"), 1U);
  EXPECT_EQ(slots_of("c"), "");
  must(CommitMove{now_.moves[0].id});
  EXPECT_EQ(slots_of("a"), "10-8191");
  EXPECT_EQ(slots_of("c"), "0-9");
  EXPECT_EQ(job("j").state, JobState::kSucceeded);
  EXPECT_TRUE(now_.moves.empty());
}

TEST_F(JobLife, AnEpochChangeBeatsTheCommitAndTheRetryHasANewId) {
  must(migration("j", {step("0-9", "a", "c")}));
  for (const std::string group : {"a", "c"}) {
    ASSERT_EQ(schedule("j"), 1U);
    const MoveId id = now_.moves[0].id;
    Draft draft{now_, {}};
    abort_moves_of(draft, group, "failover");
    now_ = static_cast<Topology&>(draft);
    EXPECT_EQ(refusal(CommitMove{id}), fmt::format("move {} no longer stands", number(id)));
  }
  EXPECT_EQ(number(now_.last_intent), 2U);
  EXPECT_EQ(slots_of("c"), "");
}

TEST_F(JobLife, DifferentPairsMoveSideBySideAndShareTheBandwidth) {
  StartJob start = migration("j", {step("0", "a", "c"), step("1", "a", "d"), step("9000", "b", "d")});
  start.job.max_bytes_per_second = 1000;
  must(start);
  EXPECT_EQ(schedule("j", "b"), 1U);
  EXPECT_EQ(schedule("j"), 1U);
  EXPECT_EQ(refusal(BeginMove{{"j"}, 0}), "another move must end first");
  EXPECT_EQ(now_.moves[1].max_bytes_per_second, 500U);
  must(CommitMove{now_.moves[0].id});
  EXPECT_EQ(now_.moves[0].max_bytes_per_second, 1000U);
  EXPECT_EQ(schedule("j"), 0U);
}

TEST_F(JobLife, SmallMovesOfOneGroupBeginInOneChangeUpToTheBatchesBytes) {
  StartJob start = in_batches(migration("j", {step("0", "a", "b"), step("1", "a", "b"), step("2", "a", "c")}));
  for (JobStep& each : start.job.steps) each.bytes = 50;
  must(start);
  EXPECT_EQ(schedule("j"), 1U);
  ASSERT_EQ(now_.moves.size(), 2U);
  must(CommitMove{now_.moves[1].id});
  EXPECT_EQ(slots_of("b"), "1,8192-16383");
  EXPECT_EQ(refusal(BeginMove{{"j"}, 2}), "another move must end first");
  must(CommitMove{now_.moves[0].id});
  EXPECT_EQ(schedule("j"), 1U);
}

TEST_F(JobLife, AGroupWithNoSlotsTakesItsFirstMoveAlone) {
  must(in_batches(migration("j", {step("0", "a", "c"), step("1", "a", "c"), step("9000", "b", "c")})));
  EXPECT_EQ(refusal(batch(0, {2})), "another move must end first");
  schedule("j");
  ASSERT_EQ(now_.moves.size(), 1U);
  must(CommitMove{now_.moves[0].id});
  EXPECT_EQ(schedule("j"), 1U);
  EXPECT_EQ(now_.moves.size(), 2U);
}

TEST_F(JobLife, ABatchNeedsAnUpgradedFleetAJobThatAllowsItAndStepsOfItsOwn) {
  const StartJob start = migration("j", {step("0", "a", "b"), step("1", "a", "b")});
  const Topology upgraded = now_;
  now_.format = kFirstFormat;
  EXPECT_NE(refusal(in_batches(start)), "");
  must(start);
  EXPECT_EQ(refusal(batch(0, {1})), "the batch is too large");
  now_ = upgraded;
  must(in_batches(start));
  EXPECT_EQ(refusal(batch(0, {0})), "the steps of a batch must be in rising order");
  EXPECT_EQ(refusal(batch(0, {2})), "that step is not left to do");
}

TEST_F(JobLife, AnEpochChangeAbortsAWholeBatchAsOneAttempt) {
  std::vector<JobStep> steps;
  for (std::size_t slot = 0; slot < 2 * kMaxFailedAttempts; ++slot)
    steps.push_back(step(std::to_string(slot), "a", "b"));
  must(in_batches(migration("j", steps)));
  schedule("j");
  ASSERT_EQ(now_.moves.size(), steps.size());
  Draft draft{now_, {}};
  abort_moves_of(draft, "b", "failover");
  EXPECT_TRUE(draft.moves.empty());
  EXPECT_EQ(draft.jobs.find({"j"})->failed_attempts, 1U);
}

TEST_F(JobLife, AnAsyncReplicaMustReachTheLastEndMarkerOfABatch) {
  now_.groups.edit("b")->settings.durability = Durability::kAsync;
  must(in_batches(migration("j", {step("0", "a", "b"), step("1", "a", "b")})));
  schedule("j");
  const Position last{Epoch{1}, ReplOffset{77}};
  must(CommitMove{now_.moves[0].id, last});
  must(CommitMove{now_.moves[0].id, {Epoch{1}, ReplOffset{50}}});
  EXPECT_EQ(now_.groups.find("b")->nodes[1].must_reach, last);
}

TEST_F(JobLife, PauseKeepsTheIntentAndCancelRemovesIt) {
  must(migration("j", {step("0", "a", "c"), step("9000", "b", "d")}));
  ASSERT_EQ(schedule("j", "b"), 1U);
  must(SteerJob{{"j"}, Order::kPause});
  EXPECT_TRUE(now_.moves.at(0).paused);
  EXPECT_EQ(schedule("j"), 0U);
  must(SteerJob{{"j"}, Order::kResume});
  EXPECT_FALSE(now_.moves.at(0).paused);
  must(SteerJob{{"j"}, Order::kCancel});
  EXPECT_TRUE(now_.moves.empty());
  EXPECT_EQ(refusal(SteerJob{{"j"}, Order::kResume}), "job j has finished");
}

TEST_F(JobLife, AConflictNamesTheJobInTheWay) {
  const std::string in_the_way = "job j is in the way: wait for it, or cancel it";
  must(migration("j", {step("0-9", "a", "c")}));
  EXPECT_EQ(refusal(migration("k", {step("9-20", "a", "d")})), in_the_way);
  EXPECT_EQ(refusal(drain("k", "c", {})), in_the_way);
  EXPECT_EQ(refusal(DeleteCluster{"shop", true}), "job j is in the way");
  must(migration("k", {step("10-20", "a", "d")}));
  EXPECT_EQ(refusal(migration("l", {step("30", "b", "d")})),
            "cluster 'shop' changed while the job was being planned: try again");
}

TEST_F(JobLife, FailsAfterTooManyAbortsInARow) {
  must(migration("j", {step("0", "a", "c")}));
  while (schedule("j") == 1) must(AbortMove{now_.moves[0].id, "no route"});
  EXPECT_EQ(job("j").failed_attempts, kMaxFailedAttempts);
  EXPECT_EQ(job("j").state, JobState::kFailed);
  EXPECT_EQ(job("j").error, "no route");
}

TEST_F(JobLife, ADrainedGroupLeavesButStillGetsTheMap) {
  EXPECT_EQ(refusal(drain("j", "a", {step("0-8190", "a", "c")})), "the plan leaves slots in group 'a'");
  must(drain("j", "a", {step("0-8191", "a", "c")}));
  schedule("j");
  must(CommitMove{now_.moves[0].id});
  const NodeView view = view_for(now_, now_.groups.find("a"));
  EXPECT_EQ(view.group->cluster, "");
  ASSERT_TRUE(view.cluster);
  EXPECT_EQ(view.cluster->find_shard("a"), nullptr);
  must(DeleteCluster{"shop", true});
  EXPECT_FALSE(view_for(now_, now_.groups.find("a")).cluster);
}

TEST_F(JobLife, AnAsyncReplicaMustReachTheEndMarkerToBePromoted) {
  now_.groups.edit("c")->settings.durability = Durability::kAsync;
  must(migration("j", {step("0", "a", "c")}));
  schedule("j");
  const Position end{Epoch{1}, ReplOffset{77}};
  must(CommitMove{now_.moves[0].id, end});
  EXPECT_EQ(now_.groups.find("c")->nodes[1].must_reach, end);
}

TEST_F(JobLife, KeepsOnlyTheLatestFinishedOnes) {
  must(migration("open", {step("0", "a", "c")}));
  for (std::size_t i = 0; i <= kFinishedJobsKept; ++i) must(migration(std::to_string(i), {}));
  EXPECT_EQ(now_.jobs.size(), kFinishedJobsKept + 1);
  EXPECT_EQ(now_.jobs.find({"0"}), nullptr);
  EXPECT_NE(now_.jobs.find({"open"}), nullptr);
}

}  // namespace
}  // namespace redoubt::clusterd
