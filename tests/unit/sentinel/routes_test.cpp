#include "sentinel/clients/routes.h"

#include <gtest/gtest.h>

#include "common/topology/change.h"

namespace redoubt::sentinel {
namespace {

using namespace topology;

// Group "b" is joined before "a", which has every slot. Group "lone" is in no cluster.
class Routing : public testing::Test {
 protected:
  Routing() {
    now.fleet = {"f"};
    now.voters = {{{"s"}, {"inner", 1}, net::Address{"outer", 2}}};
    for (const char* name : {"a", "b", "lone"}) create(name);
    change(CreateCluster{"c", {{"b"}, {"a", SlotSet::all()}}});
  }

  void change(const Change& change) { now = topology::apply(now, change, {}).take(); }
  void create(const std::string& name) {
    const auto node = [&](const std::string& id) { return Node{{id}, {id + "-run"}, {id, 1}}; };
    change(CreateGroup{name, {node(name + "1"), node(name + "2")}});
  }
  void begin_drain() {
    change(StartJob{
        {.id = {"j"}, .kind = JobKind::kDrain, .cluster = "c", .group = "a", .steps = {{SlotSet::all(), "a", "b"}}}});
    change(BeginMove{{"j"}});
  }

  // They pass through the codec.
  tunnel::Routes routes(std::string_view name, std::string_view followed = {}) const {
    const tunnel::Routes made = routes_to(now, find_target(now, name, followed).take());
    EXPECT_EQ(tunnel::decode_routes(encode_routes(made)).take(), made);
    return made;
  }
  std::string refusal(std::string_view name) const {
    const Result<RouteTarget> target = find_target(now, name);
    return target ? "" : target.error().message;
  }

  Topology now;
};

TEST_F(Routing, ALoneGroupHasEverySlotAtItsAddressesForClients) {
  Group& group = *now.groups.edit("lone");
  group.nodes[0].announced = {"public", 9};
  const tunnel::GroupRoute expected{
      "lone",        group_id(now.fleet, "lone", group.created).text, 1, {"public", 9}, "", {{{"lone2", 1}, "", false}},
      SlotSet::all()};
  EXPECT_EQ(routes("lone"),
            (tunnel::Routes{.groups = {expected}, .fleet = "f", .id = expected.id, .sentinels = {{"outer", 2}}}));
  group.in_sync.push_back(group.nodes[1].member());
  EXPECT_TRUE(routes("lone").groups[0].replicas[0].readable);
  group.nodes[1].maintenance = true;
  EXPECT_FALSE(routes("lone").groups[0].replicas[0].readable);
}

TEST_F(Routing, AMemberStandsForItsCluster) {
  const tunnel::Routes cluster = routes("c");
  EXPECT_EQ(cluster.cluster, "c");
  ASSERT_EQ(cluster.groups.size(), 2U);
  EXPECT_EQ(cluster.groups[0].slots, SlotSet::all());
  EXPECT_EQ(cluster.groups[1].name, "b");
  EXPECT_EQ(routes("a"), cluster);
  EXPECT_EQ(routes("b"), cluster);
}

TEST_F(Routing, SlotsAreSpreadWhileAMoveOfThatClusterRuns) {
  change(CreateCluster{"other", {{"lone", SlotSet::all()}}});
  EXPECT_FALSE(routes("c").spread);
  begin_drain();
  EXPECT_TRUE(routes("c").spread);
  EXPECT_FALSE(routes("other").spread);
  change(AbortMove{now.moves.front().id});
  EXPECT_FALSE(routes("c").spread);
}

TEST_F(Routing, TheClusterIsFollowedPastTheGroupThatNamedIt) {
  const std::string id = routes("a").id;
  begin_drain();
  change(CommitMove{now.moves.front().id});
  const tunnel::Routes drained = routes("a");
  EXPECT_TRUE(drained.spread);
  ASSERT_EQ(drained.groups.size(), 1U);
  EXPECT_EQ(drained.groups[0].name, "b");
  change(DeleteGroup{"a"});
  EXPECT_EQ(refusal("a"), "ERR No group or cluster is named \"a\"");
  EXPECT_EQ(routes("a", id).groups, drained.groups);
  create("a");
  EXPECT_EQ(routes("a", id).cluster, "c");
  EXPECT_EQ(routes("a").cluster, "");
}

TEST_F(Routing, TheNameCountsAgainOnceWhatWasFollowedIsGone) {
  const std::string cluster = routes("a").id;
  change(DeleteCluster{"c"});
  change(CreateCluster{"c", {{"b", SlotSet::all()}}});
  EXPECT_EQ(routes("a", cluster).groups[0].name, "a");
  const std::string group = routes("lone").id;
  change(DeleteGroup{"lone"});
  create("lone");
  EXPECT_NE(routes("lone", group).id, group);
  EXPECT_EQ(routes("lone", "///"), routes("lone"));
}

TEST_F(Routing, ASharedNameIsNeverGuessedAt) {
  const std::string id = routes("c").id;
  create("c");
  EXPECT_EQ(refusal("c"), "ERR Both a group and a cluster are named \"c\": use the name group/c or cluster/c");
  EXPECT_EQ(routes("c", id).id, id);
  EXPECT_EQ(routes("cluster/c").id, id);
  EXPECT_EQ(routes("group/c").cluster, "");
  change(AddShard{"c", "c"});
  EXPECT_EQ(routes("c").id, id);
}

TEST_F(Routing, AStockGroupIsRefused) {
  now.groups.edit("lone")->stock.emplace();
  EXPECT_EQ(refusal("lone"), "ERR Group \"lone\" is made of stock servers, and a proxy needs Redoubt's nodes");
}

TEST_F(Routing, TheReaderRefusesRoutesThatBreakARule) {
  const auto fault = [&](void (*spoil)(tunnel::Routes&)) {
    tunnel::Routes spoilt = routes("c");
    spoil(spoilt);
    const Result<tunnel::Routes> read = tunnel::decode_routes(encode_routes(spoilt));
    return read ? "" : read.error().message;
  };
  using tunnel::Routes;
  EXPECT_EQ(fault([](Routes& r) { r.groups.clear(); }), "the routes name no group");
  EXPECT_EQ(fault([](Routes& r) { r.cluster.clear(); }), "the routes name several groups, but no cluster");
  EXPECT_EQ(fault([](Routes& r) { r.groups[1].slots = SlotSet::range(7, 8); }), "slot 7 has two owners");
  EXPECT_EQ(fault([](Routes& r) { r.groups[0].slots = SlotSet::range(0, 16382); }), "slot 16383 has no owner");
  EXPECT_EQ(fault([](Routes& r) { r.groups[1].name = "a"; }), "group \"a\" is out of order, or is listed twice");
  EXPECT_EQ(fault([](Routes& r) { r.groups[1].id.clear(); }), "a group lacks its name or its id");
  EXPECT_EQ(fault([](Routes& r) { r.groups[0].primary.port = 0; }), "\"a1:0\" needs a port from 1 to 65535");
  for (const char* text : {"", "[]", "{}", "{\"fleet\":1}"}) EXPECT_FALSE(tunnel::decode_routes(text)) << text;
  EXPECT_TRUE(tunnel::decode_routes("\xEF\xBB\xBF{\"later\":1,\r\n" + encode_routes(routes("c")).substr(1) + "\r\n"));
}

}  // namespace
}  // namespace redoubt::sentinel
