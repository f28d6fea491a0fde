#include "common/topology/promotion.h"

#include <gtest/gtest.h>

#include <functional>

#include "common/control/node_condition.h"

namespace redoubt::topology {
namespace {

constexpr Occasion kOccasions[] = {Occasion::kFailover, Occasion::kSwitchover, Occasion::kNamedSwitchover,
                                   Occasion::kRecovery};

Position at_offset(std::uint64_t offset) { return {Epoch{1}, ReplOffset{offset}}; }

// A well `sync` group. "p" is the primary, and "a", "b" and "c" are level with it.
struct Scene {
  Scene() {
    for (const std::string name : {"p", "a", "b", "c"}) {
      group.nodes.push_back({{name}, {"run"}, {name, 6379}});
      group.in_sync.push_back(group.nodes.back().member());
    }
    group.primary = group.in_sync.front();
  }
  Node& node(const std::string& name) { return *group.find(NodeId{name}); }
  NodeCondition& seen(const std::string& name) {
    return conditions[static_cast<std::size_t>(&node(name) - group.nodes.data())];
  }
  // The names of the eligible nodes, best first.
  std::string order(Occasion occasion) const {
    std::string names;
    for (const Successor& each : rank_successors(group, conditions, occasion)) {
      names += each.is_eligible() ? each.node->id.text : "";
    }
    return names;
  }

  Group group{.name = "g", .epoch = Epoch{1}};
  std::vector<NodeCondition> conditions{4, {.position = at_offset(10)}};
};

using Arrange = std::function<void(Scene&)>;

TEST(Promotion, ThePlaceDecidesBetweenNodesThatAreLevelAndNeverCostsData) {
  Scene s;
  s.seen("a").host_load = 2;
  s.seen("c").host_load = 1;
  EXPECT_EQ(s.order(Occasion::kFailover), "bca");
  s.node("b").site = Site{.host = "p"};
  EXPECT_EQ(s.order(Occasion::kFailover), "cab");
  s.group.settings.primary_zone = "east";
  s.node("a").site = Site{.zone = "east"};
  EXPECT_EQ(s.order(Occasion::kFailover), "acb");
  s.seen("a").position = at_offset(9);
  EXPECT_EQ(s.order(Occasion::kFailover), "cba");
  EXPECT_EQ(s.order(Occasion::kSwitchover), "acb");
  s.node("c").replaces = NodeId{"a"};
  EXPECT_EQ(s.order(Occasion::kSwitchover), "cba");
  s.node("b").priority = 1;
  EXPECT_EQ(s.order(Occasion::kSwitchover), "bca");
}

TEST(Promotion, EachFaultRulesANodeOutOnTheOccasionsWhereItMatters) {
  using enum Objection;
  struct Row {
    Arrange fault;  // Of node "a".
    Objection objection;
    // The occasions that it rules "a" out of: Failover, Switchover, Named switchover, Recovery.
    std::string_view in_sync_mode;
    std::string_view in_async_mode;
  };
  const Row rows[] = {
      {[](Scene& s) { s.seen("a") = {.answers = false}; }, kNoAnswer, "FS-R", "FS-R"},
      {[](Scene& s) { s.seen("a").suspected = true; }, kNoAnswer, "FSNR", "FSNR"},
      {[](Scene& s) { s.seen("a").restarted = true; }, kRestarted, "FS-R", "FS-R"},
      {[](Scene& s) { s.node("a").priority = 0; }, kPriorityZero, "FSNR", "FSNR"},
      {[](Scene& s) { s.node("a").maintenance = true; }, kMaintenance, "FSNR", "FSNR"},
      {[](Scene& s) { s.seen("a").would_evict = true; }, kWouldEvict, "FSNR", "FSNR"},
      {[](Scene& s) { std::erase(s.group.in_sync, s.node("a").member()); }, kNotInSync, "FSN-", "----"},
      {[](Scene& s) { s.node("a").run = {"second"}; }, kNotInSync, "FSN-", "----"},
      {[](Scene& s) { s.node("a").out_of_touch = true; }, kOutOfTouch, "----", "FSN-"},
      {[](Scene& s) { s.seen("a").has_copy = false; }, kStreamFailed, "FS--", "FS--"},
      {[](Scene& s) { s.seen("a").has_copy = s.seen("a").followed = false; }, kNoCopy, "----", "FS--"},
      {[](Scene& s) { s.group.stock.emplace(), s.seen("a").has_copy = false; }, kStockNotFollowing, "----", "FS--"},
      {[](Scene& s) { s.seen("a").followed = false; }, kNeverFollowed, "----", "FS--"},
      {[](Scene& s) { s.seen("a").other_history = true; }, kOtherHistory, "----", "FS--"},
      {[](Scene& s) { s.node("a").must_reach = at_offset(11); }, kLacksMovedSlots, "FS--", "FS--"},
      {[](Scene& s) { s.node("a").must_reach = at_offset(10); }, kLacksMovedSlots, "----", "----"},
      {[](Scene& s) { s.seen("a").link_up = false; }, kLinkDown, "----", "-S--"},
      {[](Scene& s) { s.seen("a").disk_failing = true; }, kDiskFailing, "-SN-", "-SN-"},
      {[](Scene& s) { s.seen("a").overfull = true; }, kOverfull, "----", "----"},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(testing::Message() << "row " << &row - rows << ": " << describe(row.objection));
    for (const Durability durability : {Durability::kSync, Durability::kAsync}) {
      Scene scene;
      scene.group.settings.durability = durability;
      row.fault(scene);
      std::string ruled_out = "FSNR";
      for (std::size_t i = 0; i < ruled_out.size(); ++i) {
        const std::vector<Successor> ranking = rank_successors(scene.group, scene.conditions, kOccasions[i]);
        const Successor& verdict = *std::ranges::find(ranking, &scene.node("a"), &Successor::node);
        EXPECT_EQ(verdict.objection.value_or(row.objection), row.objection);
        if (verdict.is_eligible()) ruled_out[i] = '-';
      }
      EXPECT_EQ(ruled_out, scene.group.is_sync() ? row.in_sync_mode : row.in_async_mode);
    }
  }
}

TEST(Promotion, TheOrderDependsOnTheOccasion) {
  struct Row {
    std::string_view what;
    Arrange setup;
    std::string_view failover;
    std::string_view switchover;
    std::string_view recovery;
  };
  const Arrange ahead_against_priority = [](Scene& s) {
    s.seen("b").position = at_offset(11);
    s.node("c").priority = 1;
  };
  const Row rows[] = {
      {"level nodes go as listed", [](Scene&) {}, "abc", "abc", "pabc"},
      {"priority breaks a tie", [](Scene& s) { s.node("c").priority = 1; }, "cab", "cab", "cpab"},
      {"a later epoch is further ahead", [](Scene& s) { s.seen("c").position = Position{Epoch{2}}; }, "cab", "cab",
       "cpab"},
      {"only a switchover puts priority first", ahead_against_priority, "bca", "cba", "bcpa"},
      {"as does a failover of stock servers", [&](Scene& s) { ahead_against_priority(s), s.group.stock.emplace(); },
       "cba", "cba", "bcpa"},
      {"one that would refuse writes goes last",
       [](Scene& s) { s.seen("a") = {.position = at_offset(11), .overfull = true}; }, "bca", "bca", "pbca"},
      {"a failing disk rules out only a switchover", [](Scene& s) { s.seen("a").disk_failing = true; }, "bca", "bc",
       "pbca"},
      {"a restarted primary recovers whatever its settings",
       [](Scene& s) { s.node("p").maintenance = s.seen("p").suspected = true; }, "abc", "abc", "pabc"},
  };
  for (const Row& row : rows) {
    Scene scene;
    row.setup(scene);
    EXPECT_EQ(scene.order(Occasion::kFailover), row.failover) << row.what;
    EXPECT_EQ(scene.order(Occasion::kSwitchover), row.switchover) << row.what;
    EXPECT_EQ(scene.order(Occasion::kRecovery), row.recovery) << row.what;
  }
}

TEST(Promotion, NodesThatAreRuledOutComeLastAndSayWhy) {
  Scene scene;
  scene.node("a").priority = 0;
  std::vector<std::string> lines;
  for (const Successor& each : rank_successors(scene.group, scene.conditions, Occasion::kFailover)) {
    lines.push_back(each.node->id.text + (each.objection ? ": " + std::string(describe(*each.objection)) : ""));
  }
  EXPECT_EQ(lines, (std::vector<std::string>{"b", "c", "p: it is the primary", "a: its priority is 0"}));
}

TEST(Promotion, AStatusCountsOnlyFromTheRecordedRunAndThisGroupsHistory) {
  Scene scene;
  const auto condition = [&](const control::NodeStatus& status) {
    return control::condition_of(scene.group, scene.node("a"), &status);
  };
  EXPECT_FALSE(control::condition_of(scene.group, scene.node("a"), nullptr).answers);
  EXPECT_EQ(condition({.node = {"a"}, .run = {"run"}, .position = at_offset(7)}).position, at_offset(7));
  EXPECT_TRUE(condition({.node = {"a"}, .run = {"second"}}).restarted);
  EXPECT_TRUE(condition({.node = {"a"}, .run = {"run"}, .loading = true}).restarted);
  EXPECT_FALSE(condition({.home = group_id({}, "g", {})}).other_history);
  EXPECT_TRUE(condition({.home = group_id({}, "h", {})}).other_history);
  EXPECT_TRUE(condition({.position = {Epoch{2}}}).other_history);
}

}  // namespace
}  // namespace redoubt::topology
