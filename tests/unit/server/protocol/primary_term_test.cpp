#include "tests/unit/server/protocol/term_scenario.h"

namespace redoubt::server::term_test {
namespace {

TEST(PrimaryTerm, HoldsEvenReadsUntilEveryMemberConfirmsALaterMarker) {
  Scenario s({"p", "a", "b"});
  const ReplOffset before = s.end();
  s.run(Access::kRead);
  const ReplOffset first = s.end();
  s.run(Access::kWrite);
  s.confirm("a");
  s.confirm("b", before);
  EXPECT_EQ(s.released(), 0);
  s.confirm("b", first);
  EXPECT_EQ(s.released(), 1);
  s.confirm("b");
  EXPECT_EQ(s.released(), 2);
}

TEST(PrimaryTerm, IgnoresConfirmationsOfAnotherEpochRunOrTheFuture) {
  Scenario s({"p", "a"});
  s.run(Access::kWrite);
  s.term.on_confirmation({member("a"), Epoch{3}, s.end()}, s.now);
  s.term.on_confirmation({{{"a"}, {"another run"}}, Epoch{4}, s.end()}, s.now);
  s.confirm("a", ReplOffset{s.length + 1});
  EXPECT_EQ(s.released(), 0);
}

TEST(PrimaryTerm, AloneItAnswersAtOnceAndWritesNoMarker) {
  Scenario s({"p"});
  s.run(Access::kRead);
  EXPECT_EQ(s.released(), 1);
  EXPECT_EQ(s.length, 50);
}

TEST(PrimaryTerm, WaitsForAReplicaBeforeAskingToRecordIt) {
  Scenario s({"p", "a"});
  s.catch_up("b");
  ASSERT_TRUE(s.term.wait_set().contains({"b"}));
  EXPECT_FALSE(s.term.request());
  s.run(Access::kWrite);
  s.confirm("a");
  EXPECT_EQ(s.released(), 0);
  s.confirm("b");
  EXPECT_EQ(s.released(), 1);
  ASSERT_TRUE(s.asks<AddInSync>());
  EXPECT_EQ(s.asks<AddInSync>()->revision, Revision{10});
  s.record({"p", "a", "b"});
  EXPECT_FALSE(s.term.request());
}

TEST(PrimaryTerm, DoesNotWaitForAReplicaThatLags) {
  Scenario s({"p", "a"});
  s.confirm("b");
  s.pass(Millis(700), {"a"});
  s.confirm("b");
  EXPECT_FALSE(s.term.wait_set().contains({"b"}));
  s.confirm("b");
  EXPECT_TRUE(s.term.wait_set().contains({"b"}));
}

TEST(PrimaryTerm, WaitsForALostMemberUntilTheRecordDropsIt) {
  Scenario s({"p", "a", "b"});
  s.run(Access::kWrite);
  s.confirm("a");
  s.term.on_replica_lost(member("b"), s.now);
  ASSERT_TRUE(s.asks<DropInSync>());
  s.pass(Seconds(5), {"a"});
  EXPECT_EQ(s.released(), 0);
  EXPECT_FALSE(s.term.is_confirmed(s.now));
  s.record({"p", "a"});
  EXPECT_EQ(s.released(), 1);
  EXPECT_TRUE(s.term.is_confirmed(s.now));
}

TEST(PrimaryTerm, AnAddUnderWayKeepsALostReplicaUntilTheRevisionRises) {
  Scenario s({"p", "a"});
  s.catch_up("b");
  s.confirm("b");
  ASSERT_TRUE(s.asks<AddInSync>());
  s.term.on_replica_lost(member("b"), s.now);
  s.term.on_view(s.view, s.now);
  EXPECT_TRUE(s.term.wait_set().contains({"b"}));
  ASSERT_TRUE(s.asks<DropInSync>());
  s.record({"p", "a", "b"});
  EXPECT_EQ(s.asks<DropInSync>()->revision, Revision{11});
  s.record({"p", "a"});
  EXPECT_FALSE(s.term.wait_set().contains({"b"}));
}

TEST(PrimaryTerm, DropsASilentMemberButNotAfterItsOwnStall) {
  Scenario s({"p", "a", "b"});
  s.now += Seconds(10);
  s.term.on_tick(s.now);
  EXPECT_FALSE(s.term.request());
  s.pass(Millis(1100), {"a"});
  ASSERT_TRUE(s.asks<DropInSync>());
  EXPECT_EQ(s.asks<DropInSync>()->node, NodeId{"b"});
  s.confirm("b");
  EXPECT_FALSE(s.term.request());
}

// Confirms one more byte at each tick, while "a", if it is a member, confirms everything.
void crawl(Scenario& s, const std::string& name, Millis time) {
  s.length += 1000;
  s.run(Access::kWrite);
  for (std::uint64_t offset = 1; offset * s.term.tick_period() <= time; ++offset) {
    s.confirm(name, ReplOffset{offset});
    s.pass(Millis(1),
           s.view.group->is_in_sync(member("a")) ? std::vector<std::string>{"a"} : std::vector<std::string>{});
  }
}

TEST(PrimaryTerm, DropsAMemberThatLagsThoughItIsNeverSilent) {
  Scenario s({"p", "a", "b"});
  crawl(s, "b", Millis(1500));
  ASSERT_TRUE(s.asks<DropInSync>());
  s.confirm("b", ReplOffset{500});
  EXPECT_TRUE(s.asks<DropInSync>());
  EXPECT_EQ(s.released(), 0);
  s.record({"p", "a"});
  EXPECT_EQ(s.released(), 1);
}

TEST(PrimaryTerm, KeepsASlowMemberThatWritesCannotDoWithout) {
  Scenario s({"p", "b"});
  crawl(s, "b", Seconds(10));
  EXPECT_FALSE(s.term.request());
}

TEST(PrimaryTerm, GivesAMemberTimeToReceiveALargeWriteButNotToFallSilent) {
  Scenario s({"p", "a", "b"});
  s.confirm("b");
  s.length += 100'000'000;
  s.run(Access::kWrite);
  for (std::uint64_t step = 1; step <= 10; ++step) {
    s.term.on_reading(member("b"), ReplOffset{step * 5'000'000}, s.now);
    s.pass(Millis(500), {"a"});
  }
  EXPECT_FALSE(s.term.request());
  s.pass(Millis(600), {"a"});
  EXPECT_TRUE(s.asks<DropInSync>());
}

TEST(PrimaryTerm, GivesMembersTimeToRepeatALongWrite) {
  Scenario s({"p", "a", "b"});
  ASSERT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kRun);
  s.now += Seconds(5);
  s.term.on_batch_end(PrimaryTerm::Batch{++s.batches}, s.now);
  s.pass(Seconds(9));
  EXPECT_FALSE(s.term.request());
  s.pass(Seconds(3));
  EXPECT_TRUE(s.asks<DropInSync>());
}

TEST(PrimaryTerm, AMemberThatIsDroppedAgainReturnsAfterProbationOrWhenItIsNeeded) {
  Scenario s({"p", "a", "b"});
  const auto drop_b = [&] {
    s.pass(Millis(1200), {"a"});
    s.record({"p", "a"});
    s.catch_up("b");
  };
  const auto take_back = [&] {
    s.confirm("b");
    s.record({"p", "a", "b"});
  };
  drop_b();
  ASSERT_TRUE(s.term.wait_set().contains({"b"}));
  take_back();
  drop_b();
  s.pass(Seconds(3), {"a", "b"});
  s.pass(Millis(1200), {"a"});
  s.pass(Seconds(3), {"a", "b"});
  EXPECT_FALSE(s.term.wait_set().contains({"b"}));
  s.pass(Millis(1500), {"a", "b"});
  ASSERT_TRUE(s.term.wait_set().contains({"b"}));
  take_back();
  drop_b();
  s.pass(Seconds(7), {"a", "b"});
  EXPECT_FALSE(s.term.wait_set().contains({"b"}));
  s.record({"p"});
  s.confirm("b");
  EXPECT_TRUE(s.term.wait_set().contains({"b"}));
}

TEST(PrimaryTerm, DropsAMemberThatRestarted) {
  Scenario s({"p", "a", "b"});
  s.view.group->nodes[2].run = {"second run"};
  s.term.on_view(s.view, s.now);
  EXPECT_TRUE(s.asks<DropInSync>());
}

TEST(PrimaryTerm, GivesAFullCopyOnlyOutsideTheWaitSet) {
  Scenario s({"p", "a", "b"});
  EXPECT_FALSE(s.term.prepare_full_copy({"b"}, s.now));
  EXPECT_TRUE(s.asks<DropInSync>());
  s.record({"p", "a"});
  EXPECT_TRUE(s.term.prepare_full_copy({"b"}, s.now));
}

TEST(PrimaryTerm, WithTooFewHoldersAbandonsHeldWritesAndRefusesNewOnes) {
  Scenario s({"p", "a"});
  s.run(Access::kWrite);
  s.term.on_replica_lost(member("a"), s.now);
  s.record({"p"});
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kWait);
  s.run(Access::kRead);
  EXPECT_EQ(s.released(), 0);
  s.pass(Millis(1000));
  EXPECT_EQ(number(s.term.abandoned()), 1);
  EXPECT_EQ(s.released(), 2);
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kTooFewHolders);
}

TEST(PrimaryTerm, ReleasesHeldWritesIfAHolderIsRecordedInTime) {
  Scenario s({"p", "a"});
  s.run(Access::kWrite);
  s.term.on_replica_lost(member("a"), s.now);
  s.record({"p"});
  s.catch_up("b");
  s.confirm("b");
  EXPECT_EQ(s.released(), 0);
  s.record({"p", "b"});
  EXPECT_EQ(s.released(), 1);
  EXPECT_EQ(number(s.term.abandoned()), 0);
}

TEST(PrimaryTerm, SwitchesOverOnceTheTargetHasEverythingAndResumesOnlyOnAView) {
  for (const Durability durability : {Durability::kSync, Durability::kAsync}) {
    Scenario s(durability == Durability::kSync ? std::vector<std::string>{"p", "a"} : std::vector<std::string>{"p"},
               durability);
    s.confirm("a");
    s.run(Access::kWrite);
    s.set_switchover(Switchover{.id = IntentId{9}, .target = member("a")});
    EXPECT_EQ(s.term.admit(Access::kRead, s.now), Admission::kWait);
    s.confirm("a", ReplOffset{s.length - 1});
    EXPECT_FALSE(s.term.request());
    s.confirm("a");
    ASSERT_TRUE(s.asks<CompleteSwitchover>());
    EXPECT_EQ(s.released(), 1);

    const ReplOffset last = s.end();
    s.term.on_batch_end(PrimaryTerm::Batch{++s.batches}, s.now);
    s.pass(Seconds(60), {"a", "b"});
    EXPECT_EQ(s.end(), last);
    EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kWait);

    s.set_switchover(std::nullopt);
    s.confirm("a");
    EXPECT_EQ(s.released(), 2);
    EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kRun);
  }
}

TEST(PrimaryTerm, SwitchesOverOnlyToATargetThatAnswersAfterTheIntent) {
  Scenario s({"p", "a"});
  s.run(Access::kWrite);
  s.confirm("a");
  for (const IntentId id : {IntentId{9}, IntentId{10}}) {
    const ReplOffset before = s.end();
    s.set_switchover(Switchover{.id = id, .target = member("a")});
    s.confirm("a", before);
    EXPECT_FALSE(s.term.request());
    s.confirm("a");
    EXPECT_TRUE(s.asks<CompleteSwitchover>());
  }
}

TEST(PrimaryTerm, WithAnOutsideSourceItWaitsForTheTargetWithoutAMarker) {
  Scenario s({"p", "a"});
  s.view.group->source.emplace();
  s.confirm("a");
  const ReplOffset before = s.end();
  s.set_switchover(Switchover{.id = IntentId{9}, .target = member("a")});
  s.pass(Millis(100));
  EXPECT_FALSE(s.term.request());
  s.confirm("a");
  EXPECT_TRUE(s.asks<CompleteSwitchover>());
  EXPECT_EQ(s.end(), before);
}

TEST(PrimaryTerm, AsyncNeedsAMajorityOfSentinelsOrEveryReplica) {
  Scenario s({"p"}, Durability::kAsync);
  s.pass(Millis(1100), {"a"});
  s.term.on_sentinel_heard({"s1"}, s.now);
  s.term.on_sentinel_heard({"not a voter"}, s.now);
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kFenced);
  EXPECT_EQ(s.term.admit(Access::kRead, s.now), Admission::kRun);
  s.term.on_sentinel_heard({"s3"}, s.now);
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now), Admission::kRun);
  s.pass(Seconds(5), {"a", "b"});
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now + Millis(1000)), Admission::kRun);
  EXPECT_EQ(s.term.admit(Access::kWrite, s.now + Millis(1001)), Admission::kFenced);
}

TEST(PrimaryTerm, AnAsyncBarrierWaitsOnlyForReplicasThatRespond) {
  Scenario s({"p"}, Durability::kAsync);
  s.confirm("a");
  const ReplOffset barrier = s.term.write_barrier();
  EXPECT_FALSE(s.term.has_passed(barrier));
  s.confirm("a");
  EXPECT_TRUE(s.term.has_passed(barrier));
}

TEST(Role, NeedsTheViewToNameThisRun) {
  NodeView view = three_nodes(Durability::kSync, {"p"});
  EXPECT_TRUE(role_for(view, member("p")).is_primary());
  EXPECT_TRUE(role_for(view, member("a")).is_replica());
  EXPECT_EQ(role_for(view, {{"a"}, {"new"}}), Role());
  EXPECT_EQ(role_for(view, member("stranger")), Role());
  view.group->nodes[0].run = {"new"};
  EXPECT_EQ(role_for(view, {{"p"}, {"new"}}), Role());
}

TEST(Role, ChangesWithTheEpochEvenUnderTheSamePrimary) {
  NodeView view = three_nodes(Durability::kSync, {"p"});
  const Role before = role_for(view, member("a"));
  view.group->epoch = successor(view.group->epoch);
  EXPECT_NE(role_for(view, member("a")), before);
}

}  // namespace
}  // namespace redoubt::server::term_test
