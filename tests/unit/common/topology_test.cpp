#include <gtest/gtest.h>

#include "common/control/messages.h"
#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

Node node(const std::string& name, std::uint16_t port) { return {{name}, {name + "-run"}, {"127.0.0.1", port}}; }
Member member(const std::string& name) { return node(name, 0).member(); }

class TopologyChanges : public testing::Test {
 protected:
  void SetUp() override {
    for (const std::uint16_t port : {1, 2, 3}) topology.voters.push_back({{std::to_string(port)}, {"::1", port}});
    make(CreateGroup{"g", {node("a", 1), node("b", 2), node("c", 3)}});
  }
  void make(const Change& change) {
    auto next = topology::apply(topology, change, {});
    ASSERT_TRUE(next) << next.error().reason;
    topology = next.take();
  }
  std::optional<Refusal::Kind> refusal_of(const Change& change) const {
    const auto next = topology::apply(topology, change, {});
    return next ? std::nullopt : std::optional(next.error().kind);
  }
  void sync(const std::string& name) { make(AddInSync{"g", group().epoch, group().revision, member(name)}); }
  const Group& group() const { return *topology.groups.find("g"); }

  Topology topology;
};

TEST_F(TopologyChanges, OnlyARecordedMemberInItsRecordedRunIsPromoted) {
  EXPECT_EQ(refusal_of(Promote{"g", Epoch{1}, member("b")}), Refusal::Kind::kConflict);
  sync("b");
  const Member restarted{{"b"}, {"again"}};
  make(RecordRun{"g", member("b"), restarted});
  EXPECT_EQ(refusal_of(Promote{"g", Epoch{1}, member("b")}), Refusal::Kind::kStale);
  EXPECT_EQ(refusal_of(Promote{"g", Epoch{1}, restarted}), Refusal::Kind::kConflict);
}

TEST_F(TopologyChanges, AChangeIsConditionalOnlyOnTheGroupsThatItRead) {
  const Version seen = topology.version;
  const std::vector<std::string> read{"g"};
  make(CreateGroup{"h", {node("d", 4)}});
  EXPECT_TRUE(check_unchanged(topology, seen, read));
  EXPECT_FALSE(check_unchanged(topology, seen, std::nullopt));
  EXPECT_FALSE(check_unchanged(topology, seen, std::vector<std::string>{"g", "gone"}));
  sync("b");
  EXPECT_EQ(check_unchanged(topology, seen, read).error().kind, Refusal::Kind::kStale);
}

TEST_F(TopologyChanges, AFleetHasAtMostTenThousandGroups) {
  for (Group copy = group(); topology.groups.size() < 9999; topology.groups.put(copy)) {
    copy.name = fmt::format("h{:04}", topology.groups.size());
  }
  make(CreateGroup{"last", {node("d", 4)}});
  EXPECT_EQ(refusal_of(CreateGroup{"one-more", {node("e", 5)}}), Refusal::Kind::kConflict);
}

TEST_F(TopologyChanges, AGroupHasAtMostSixtyFourNodes) {
  for (std::uint16_t port = 4; port <= 64; ++port) make(AddNode{"g", node(std::to_string(port), port)});
  EXPECT_EQ(refusal_of(AddNode{"g", node("one-more", 65)}), Refusal::Kind::kInvalid);
}

TEST_F(TopologyChanges, AFleetHasAtMostFifteenSentinels) {
  for (std::uint16_t port = 4; port <= 15; ++port) make(AddVoter{{{std::to_string(port)}, {"::1", port}}});
  EXPECT_EQ(refusal_of(AddVoter{{{"one-more"}, {"::1", 16}}}), Refusal::Kind::kConflict);
}

TEST_F(TopologyChanges, AFailoverDropsTheOldPrimaryAndTheSuspectedAndHappensOnce) {
  sync("b");
  sync("c");
  make(BeginSwitchover{"g", {"c"}, {"job"}});
  make(Promote{.group = "g", .epoch = Epoch{1}, .candidate = member("b"), .suspected = {{"c"}}});
  EXPECT_EQ(group().epoch, Epoch{2});
  EXPECT_EQ(group().in_sync, std::vector{member("b")});
  EXPECT_FALSE(group().switchover);
  EXPECT_EQ(topology.jobs.find({"job"})->state, JobState::kFailed);
  EXPECT_EQ(refusal_of(Promote{"g", Epoch{1}, member("c")}), Refusal::Kind::kStale);
}

TEST_F(TopologyChanges, DroppingAnAbsentNodeCancelsAnAddThatIsStillOnItsWay) {
  const AddInSync late{"g", group().epoch, group().revision, member("b")};
  make(DropInSync{"g", group().epoch, group().revision, {"b"}});
  EXPECT_EQ(refusal_of(late), Refusal::Kind::kStale);
}

TEST_F(TopologyChanges, AChangeOfDurabilityLeavesThePrimaryAlone) {
  sync("b");
  make(ConfigureGroup{.group = "g", .durability = Durability::kAsync});
  make(ConfigureGroup{.group = "g", .durability = Durability::kSync});
  EXPECT_EQ(group().in_sync, std::vector{member("a")});
}

TEST_F(TopologyChanges, AnAbortedSwitchoverCannotComplete) {
  sync("b");
  make(BeginSwitchover{"g", {"b"}});
  const IntentId first = group().switchover->id;
  make(AbortSwitchover{"g", first, "too slow"});
  make(BeginSwitchover{"g", {"b"}});
  EXPECT_EQ(refusal_of(CompleteSwitchover{"g", first}), Refusal::Kind::kStale);
  make(CompleteSwitchover{"g", group().switchover->id});
  EXPECT_EQ(group().primary, member("b"));
}

TEST_F(TopologyChanges, ASwitchoverEndsWhenAnotherNodeTakesItsTargetsPlace) {
  sync("b");
  make(BeginSwitchover{"g", {"b"}});
  make(RecordRun{"g", member("b"), member("d")});
  EXPECT_FALSE(group().switchover);
  EXPECT_EQ(group().primary, member("a"));
}

TEST_F(TopologyChanges, BadInputIsRefused) {
  EXPECT_EQ(refusal_of(CreateGroup{"two words", {node("d", 4)}}), Refusal::Kind::kInvalid);
  EXPECT_EQ(refusal_of(CreateGroup{"h", {node("a", 4)}}), Refusal::Kind::kConflict);
  EXPECT_EQ(refusal_of(CreateGroup{"h", {node("d", 4), node("e", 4)}}), Refusal::Kind::kConflict);
  EXPECT_EQ(refusal_of(ConfigureGroup{.group = "g", .quorum = 4}), Refusal::Kind::kInvalid);
  EXPECT_EQ(refusal_of(RemoveNode{"g", {"a"}}), Refusal::Kind::kConflict);
  EXPECT_EQ(refusal_of(DeleteGroup{"h"}), Refusal::Kind::kNotFound);
  make(ConfigureGroup{.group = "g", .quorum = 3});
  EXPECT_EQ(refusal_of(RemoveVoter{{"1"}}), Refusal::Kind::kConflict);
}

TEST_F(TopologyChanges, APatchCarriesOnlyWhatChangedAndSurvivesJson) {
  make(CreateGroup{"h", {node("d", 4)}});
  make(CreateGroup{"i", {node("e", 5)}});
  const Topology before = topology;
  make(DeleteGroup{"h"});
  make(SetSource{"i", OutsideSource{{"example.test", 1}, {"user", std::string("\xff\0\n", 3)}}});
  for (std::size_t i = 0; i < kHistoryLimit; ++i) make(ConfigureGroup{.group = "i", .maintenance = i % 2 == 0});
  make(TrimHistory{topology.history.back().id});
  EXPECT_EQ(topology.history.size(), kHistoryLimit);
  EXPECT_FALSE(before.groups.find("i")->source);

  const auto message = control::decode(control::encode(control::TopologyUpdate{difference(before, topology)}));
  const Patch& patch = std::get<control::TopologyUpdate>(*message).patch;
  EXPECT_EQ(patch.changed.groups.size(), 1U);
  EXPECT_TRUE(patched(before, patch).take() == topology);
  EXPECT_FALSE(patched(topology, patch));
}

TEST_F(TopologyChanges, AChangeThatChangesNothingLeavesTheVersionAndTheHistoryAlone) {
  const std::vector<Change> changes{ConfigureGroup{.group = "g", .quorum = 2}, ConfigureNode{"g", {"b"}, 5},
                                    ChangeNodeSettings{"g", "", {{"maxmemory", "1"}}}, ReportSentinel{{"2"}, false},
                                    ReportQuorumLoss{.seen = topology.version}};
  for (const Change& change : changes) {
    const Topology before = topology;
    make(change);
    const Topology changed = topology;
    EXPECT_TRUE(changed.version > before.version && changed.history.size() > before.history.size()) << change.index();
    make(change);
    EXPECT_TRUE(topology == changed) << change.index();
  }
}

TEST_F(TopologyChanges, AnEventSaysWhoChangedWhatFromWhatToWhat) {
  topology = topology::apply(topology, ConfigureGroup{.group = "g", .down_after = Millis(50)}, {}, "ada").take();
  EXPECT_EQ(topology.history.back().actor, "ada");
  EXPECT_EQ(topology.history.back().changes, (Alterations{{"down_after_ms", "1000", "50"}}));
  make(CreateGroup{
      .name = "s", .nodes = {node("d", 4)}, .settings = {.durability = Durability::kAsync}, .stock = Login{}});
  make(ConfigureGroup{.group = "s", .auth_pass = "sesame"});
  EXPECT_EQ(topology.history.back().changes, (Alterations{{"auth_pass"}}));
}

TEST_F(TopologyChanges, AGroupKnowsItsFailoverAndItsObstacleAfterTheyHaveLeftTheOutbox) {
  sync("b");
  make(Promote{"g", Epoch{1}, member("b")});
  const EventId failover = topology.history.back().id;
  const ReportBlocked blocked{"g", Epoch{2}, "no replica answers"};
  make(blocked);
  for (int i = 0; i < 600; ++i) make(ConfigureNode{"g", {"c"}, i});
  make(TrimHistory{EventId{number(failover) - 1}});
  EXPECT_EQ(topology.history.front().id, failover);
  make(TrimHistory{topology.history.back().id});
  EXPECT_EQ(topology.history.size(), kHistoryLimit);
  EXPECT_EQ(promotion_of(topology, group())->id, failover);
  EXPECT_EQ(refusal_of(blocked), Refusal::Kind::kConflict);
  sync("c");
  make(ConfigureNode{"g", {"c"}, 1});
  make(Promote{"g", Epoch{2}, member("c")});
  EXPECT_EQ(blocked_failover_of(topology, group()), nullptr);
}

TEST_F(TopologyChanges, TheFirstFormatKeepsItsShortHistoryAndHandsItOnWhenItIsRaised) {
  topology.format = kFirstFormat;
  for (int i = 0; i < 300; ++i) make(ConfigureNode{"g", {"c"}, i});
  sync("b");
  make(BeginSwitchover{"g", {"b"}, {"job"}});
  make(CompleteSwitchover{"g", group().switchover->id});
  const EventId switchover = topology.history.back().id;
  EXPECT_EQ(topology.history.size(), kHistoryLimit);
  EXPECT_EQ(promotion_of(topology, group())->id, switchover);
  EXPECT_EQ(refusal_of(ReportSentinel{{"2"}, false}), Refusal::Kind::kConflict);
  make(RaiseFormat{{{"1"}, {"2"}, {"3"}}});
  EXPECT_EQ(promotion_of(topology, group())->id, switchover);
  EXPECT_EQ(topology.history.back().ended_jobs.value().at(0).id, JobId{"job"});
}

TEST(TopologyOutbox, DropsItsOldestEventsOnlyAtItsHardLimit) {
  Draft draft;
  for (std::size_t i = 0; i <= kLargestOutbox; ++i) draft.record({.kind = "node_restarted"});
  EXPECT_EQ(draft.history.front().id, EventId{2});
}

TEST(ControlMessages, UnknownFieldsAreSkippedAndWrongShapesRefused) {
  EXPECT_EQ(std::get<control::Ping>(*control::decode(R"({"Ping":{"sequence":7,"later":1}})")).sequence, 7U);
  for (const char* text :
       {"", "[]", R"({"Unheard":{}})", R"({"Ping":{"sequence":-1}})", R"({"NodeStatus":{"role":"x"}})"}) {
    EXPECT_FALSE(control::decode(text)) << text;
  }
}

}  // namespace
}  // namespace redoubt::topology
