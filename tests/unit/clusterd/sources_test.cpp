#include <gtest/gtest.h>

#include "clusterd/sources/lag_meter.h"
#include "clusterd/sources/mirror.h"
#include "clusterd/sources/source_map.h"
#include "common/topology/change.h"

namespace redoubt::clusterd::sources {
namespace {

using namespace topology;
using Step = StepTransfer::Step;

SlotSet slots_in(std::string_view text) { return SlotSet::parse(text).take(); }
net::Address outside(std::uint16_t port) { return {"stock", port}; }

class FollowingCluster : public testing::Test {
 protected:
  void SetUp() override {
    topology.voters.push_back({{"s"}, {"::1", 1}});
    for (std::uint16_t port = 1; const char* name : {"a", "b", "c"})
      make(CreateGroup{name, {{{name}, {"run"}, {"own", port++}}}});
    make(CreateCluster{"shop", {{"a", SlotSet::all()}, {"b", {}}, {"c", {}}}});
    const SourceMap map{
        .shards = {{outside(1), {outside(11)}, slots_in("0-999")}, {outside(2), {}, slots_in("1000-16383")}}};
    make(SetSource{.source = OutsideSource{.is_shard = true},
                   .cluster = "shop",
                   .shards = assign_shards(topology, follower, map).shards});
  }

  void make(const Change& change) {
    auto next = topology::apply(topology, change, {});
    ASSERT_TRUE(next) << next.error().reason;
    topology = next.take();
  }
  bool accepts(const Change& change) const { return topology::apply(topology, change, {}).ok(); }
  Assignment track(std::vector<OutsideShard> shards) {
    Assignment assignment = assign_shards(topology, follower, {.shards = std::move(shards)});
    make(TrackSource{.cluster = "shop", .shards = assignment.shards});
    EXPECT_TRUE(is_in_force(topology, follower, assignment));
    return assignment;
  }
  const Group& group(const std::string& name) const { return *topology.groups.find(name); }
  std::string layout() const {
    std::string text;
    for (const Shard& shard : topology.clusters.find("shop")->shards) {
      const auto& source = group(shard.group).source;
      text += fmt::format("{}<{}:{} ", shard.group, source ? source->address.port : 0, to_string(shard.slots));
    }
    return text;
  }
  static StepTransfer step(Step which, std::string token, std::string replaced = "0") {
    return {"",
            "shop",
            which,
            std::move(token),
            {{"a", {{.address = outside(1), .replaced = {{"setting", std::move(replaced)}}}}}}};
  }

  Topology topology;
  Follower follower{"", "shop"};
};

TEST_F(FollowingCluster, AGroupStaysWithItsServersAndElseWithItsSlots) {
  EXPECT_EQ(layout(), "a<1:0-999 b<2:1000-16383 c<0: ");
  track({{outside(2), {}, slots_in("0-15999")}, {outside(11), {}, slots_in("16000-16383")}});
  EXPECT_EQ(layout(), "a<11:16000-16383 b<2:0-15999 c<0: ");
  track({{outside(7), {}, slots_in("0-15999")}, {outside(8), {}, slots_in("16000-16383")}});
  EXPECT_EQ(layout(), "a<8:16000-16383 b<7:0-15999 c<0: ");
}

TEST_F(FollowingCluster, ANewShardGetsAFreeGroupOrIsReported) {
  const Assignment assignment = track({{outside(1), {}, slots_in("0-999")},
                                       {outside(2), {}, slots_in("1000-1999")},
                                       {outside(3), {}, slots_in("2000-2999")},
                                       {outside(4), {}, slots_in("3000-16383")}});
  EXPECT_EQ(assignment.unfollowed, std::vector{outside(4)});
  EXPECT_EQ(layout(), "a<1:0-999 b<2:1000-1999,3000-16383 c<3:2000-2999 ");
  track({{outside(4), {}, SlotSet::all()}, {outside(1), {}, {}}});
  EXPECT_EQ(layout(), "a<1: b<4:0-16383 c<0: ");
}

TEST_F(FollowingCluster, ACutoverThatWasCalledOffCannotComplete) {
  make(step(Step::kBeginCutover, "first"));
  EXPECT_FALSE(accepts(step(Step::kBeginCutover, "second")));
  EXPECT_FALSE(accepts(TrackSource{.cluster = "shop", .shards = {{"a", outside(9), {}, SlotSet::all()}}}));
  EXPECT_FALSE(accepts(DeleteCluster{"shop", true}));
  make(step(Step::kAbort, "first"));
  EXPECT_FALSE(accepts(step(Step::kComplete, "first")));

  // The second attempt finds the first one's fence, and must not take that for the server's own setting.
  const Fence original = group("a").source->fences.at(0);
  make(step(Step::kBeginCutover, "second", "fenced"));
  make(NoteSource{.group = "a", .lifted = {original}});
  EXPECT_FALSE(accepts(step(Step::kComplete, "first")));
  make(step(Step::kComplete, "second"));
  EXPECT_EQ(group("a").former_source->source.fences, std::vector{original});
  EXPECT_TRUE(follower.following_in(topology).empty());
}

TEST_F(FollowingCluster, ACutoverRightAfterAHandbackNeverPromotesItsSource) {
  for (const Step each : {Step::kBeginCutover, Step::kComplete, Step::kBeginHandback}) make(step(each, "first"));
  make(StepTransfer{"", "shop", Step::kComplete, "first", {{"a", {{.address = outside(1), .promotes = true}}}}});
  for (const Step each : {Step::kBeginCutover, Step::kComplete}) make(step(each, "second"));
  EXPECT_EQ(group("a").former_source->source.fences, std::vector{Fence{.address = outside(1)}});
}

TEST_F(FollowingCluster, FencesOutliveTheShardOfTheGroupThatRecordedThem) {
  for (const Step each : {Step::kBeginCutover, Step::kAbort}) make(step(each, "first"));
  const std::vector<Fence> pending = group("a").source->fences;
  make(SetSource{
      .source = OutsideSource{.is_shard = true}, .cluster = "shop", .shards = {{"b", outside(2), {}, SlotSet::all()}}});
  EXPECT_FALSE(group("a").source);
  EXPECT_EQ(group("b").source->fences, pending);
}

TEST_F(FollowingCluster, AGroupWithAFenceToLiftIsDeletedOnlyByForce) {
  for (const Step each : {Step::kBeginCutover, Step::kAbort}) make(step(each, "first"));
  make(DeleteCluster{"shop", true});
  EXPECT_FALSE(accepts(DeleteGroup{"a"}));
  EXPECT_TRUE(accepts(DeleteGroup{"a", true}));
  make(NoteSource{.group = "a", .unsaved = group("a").source->fences});
  EXPECT_FALSE(accepts(DeleteGroup{"a"}));
  make(NoteSource{.group = "a", .lifted = group("a").source->fences});
  EXPECT_TRUE(accepts(DeleteGroup{"a"}));
}

TEST_F(FollowingCluster, AServerThatIsDownInASecondCutoverIsBothAwaitedAndRemembered) {
  for (const Step each : {Step::kBeginCutover, Step::kAbort}) make(step(each, "first", "own"));
  const Fence raised = group("a").source->fences.at(0);
  StepTransfer second = step(Step::kBeginCutover, "second", "guessed");
  second.fences[0].fences[0].missed = true;
  make(second);
  Fence missed = raised;
  missed.missed = true;
  EXPECT_EQ(group("a").source->fences, (std::vector{raised, missed}));
}

TEST_F(FollowingCluster, AHoldThatWasCalledOffCannotBeginLate) {
  make(CreateGroup{"g", {{{"g"}, {"run"}, {"own", 9}}}});
  make(EndHold{"g", "late"});
  EXPECT_FALSE(accepts(BeginHold{"g", Epoch{1}, "late", {outside(1)}}));
  const Revision before = group("g").revision;
  make(BeginHold{"g", Epoch{1}, "timely", {outside(1)}});
  EXPECT_GT(group("g").revision, before);
  make(EndHold{"g", "late", true});
  EXPECT_TRUE(group("g").source->is_waiting());
  make(EndHold{"g", "timely", true});
  make(EndHold{"g", "timely", false});
  EXPECT_FALSE(group("g").source->is_waiting());
}

TEST(ClusterNodes, ASlotWithoutAnOwnerOrWithTwoIsRefused) {
  const std::string first = "a :1@2 myself,master - 0 0 1 connected 0-99 [7->-b]\n";
  const auto with = [&](std::string_view slots) {
    return parse_cluster_nodes(fmt::format("{}b ::1:3@4,name master - 0 0 5 connected {}\n", first, slots), outside(0));
  };
  EXPECT_FALSE(with("101-16383"));
  EXPECT_FALSE(with("99-16383"));
  const SourceMap map = with("100-16383").take();
  EXPECT_TRUE(map.find(outside(1))->slots_move);
  EXPECT_FALSE(map.find({"::1", 3})->slots_move);
}

TEST(SourceLag, GrowsWhileWritesAreLackingOrTheSourceIsSilent) {
  const auto at = [](std::int64_t offset) {
    return ServerInfo{.is_primary = true, .link_up = true, .history = "h", .offset = offset};
  };
  LagMeter meter;
  SourceStatus status;
  const auto lag_after = [&](int second, const Result<ServerInfo>& source, std::int64_t held) {
    meter.measure(Instant(Seconds(second)), source, at(held), status);
    return status.lag;
  };
  EXPECT_EQ(lag_after(1, at(10), 10), Seconds(0));
  EXPECT_EQ(lag_after(2, at(20), 15), Seconds(1));
  EXPECT_EQ(lag_after(3, at(30), 25), Seconds(1));
  EXPECT_EQ(status.lag_bytes, 5);
  EXPECT_EQ(lag_after(4, Error{"refused"}, 30), Seconds(1));
  EXPECT_EQ(status.link, SourceStatus::Link::kFollowing);
  EXPECT_EQ(lag_after(9, Error{"refused"}, 30), Seconds(6));
  EXPECT_EQ(status.link, SourceStatus::Link::kDown);
}

TEST(MirroredUsers, OnlyWhatWasCopiedIsChangedOrDeletedUnlessAllAreCopied) {
  const control::RulesByUser theirs{{"default", "on nopass +@all"}, {"app", "on #a +get"}, {"copied", "on #b +get"}};
  const control::RulesByUser ours{
      {"default", "on #c +@all"}, {"app", "on #d +get"}, {"copied", "on #e +get"}, {"gone", "on #f"}, {"own", "on #g"}};
  OutsideSource source{.mirrored = {{"copied", "gone"}}};
  UserPlan plan = plan_users(source, false, theirs, ours);
  EXPECT_EQ(plan.to_set, (control::RulesByUser{{"copied", "on #b +get"}}));
  EXPECT_EQ(plan.to_delete, std::vector<std::string>{"gone"});
  plan = plan_users(source, true, theirs, ours);
  EXPECT_EQ(plan.to_set.size(), 2U);
  EXPECT_EQ(plan.to_delete, (std::vector<std::string>{"gone", "own"}));
  EXPECT_EQ(plan.kept_safe, std::vector<std::string>{"default"});
}

}  // namespace
}  // namespace redoubt::clusterd::sources
