#include "server/protocol/cluster_map.h"

#include <gtest/gtest.h>

namespace redoubt::server {
namespace {

using namespace topology;

// Node <name>1 is the primary, and <name>2 a replica that is out of sync.
Group group_at(const std::string& name, std::uint16_t port) {
  const Member primary{{name + "1"}, {"run"}};
  return {.name = name,
          .epoch = Epoch{3},
          .primary = primary,
          .nodes = {{{name + "2"}, {"run"}, {"10.0.0.2", port}}, {primary.node, primary.run, {"10.0.0.1", port}}},
          .in_sync = {primary}};
}

NodeView view_of_b() {
  Table<Group> others;
  others.put(group_at("a", 7000));
  return {.group = group_at("b", 7001),
          .cluster =
              Cluster{.name = "shop",
                      .shards = {{"b", SlotSet::parse("5,10-16383").take()}, {"a", SlotSet::parse("0-4,6-9").take()}}},
          .others = others};
}

TEST(ClusterMap, RedirectsToTheAddressThatClientsUse) {
  NodeView view = view_of_b();
  view.others.edit("a")->nodes[1].announced = net::Address{"::1", 9000};
  const ClusterMap map(view, {"b2"});
  EXPECT_EQ(&map.owner(Slot{5}), &map.own());
  EXPECT_EQ(map.moved(Slot{6}).message, "MOVED 6 ::1:9000");
  EXPECT_EQ(map.moved(Slot{16383}).message, "MOVED 16383 10.0.0.1:7001");
}

TEST(ClusterMap, AnUpdateInPlaceGivesWhatANewMapWould) {
  NodeView view = view_of_b();
  ClusterMap map(view, {"b1"});
  const auto expect_as_new = [&] {
    map.update_others(view);
    const ClusterMap fresh(view, {"b1"});
    EXPECT_EQ(map.nodes_text(), fresh.nodes_text());
    EXPECT_EQ(map.info_text(), fresh.info_text());
    EXPECT_EQ(map.own().group, "b");
    for (const Slot slot : SlotSet::range(0, 12).slots()) EXPECT_EQ(map.owner(slot).group, fresh.owner(slot).group);
  };
  view.others.edit("a")->primary = {{"a2"}, {"run"}};
  expect_as_new();
  EXPECT_EQ(map.moved(Slot{0}).message, "MOVED 0 10.0.0.2:7000");

  view.others.put(group_at("aa", 7002));
  view.cluster->shards.push_back({"aa"});
  expect_as_new();

  ++view.cluster->epoch;
  std::swap(view.cluster->shards[1].slots, view.cluster->shards[2].slots);
  expect_as_new();
  EXPECT_EQ(map.owner(Slot{0}).group, "aa");

  view.others.erase("a");
  view.cluster->shards.erase(view.cluster->shards.begin() + 1);
  expect_as_new();
}

TEST(ClusterMap, MarksReplicasThatAreOutOfSyncButNeverItself) {
  EXPECT_EQ(ClusterMap(view_of_b(), {"b2"}).nodes_text(),
            "a1 10.0.0.1:7000@7000 master - 0 0 3 connected 0-4 6-9\n"
            "a2 10.0.0.2:7000@7000 slave,fail a1 0 0 3 connected\n"
            "b1 10.0.0.1:7001@7001 master - 0 0 3 connected 5 10-16383\n"
            "b2 10.0.0.2:7001@7001 myself,slave b1 0 0 3 connected\n");
}

TEST(ClusterMap, OffersClientsNoReplicaThatIsOutOfSync) {
  ByteBuffer out;
  resp::Writer reply(out);
  ClusterMap(view_of_b(), {"b1"}).write_slots(reply);
  EXPECT_TRUE(out.view().starts_with(
      "*4\r\n*3\r\n:0\r\n:4\r\n*4\r\n$8\r\n10.0.0.1\r\n:7000\r\n$2\r\na1\r\n*0\r\n*3\r\n:5\r\n"));
  EXPECT_EQ(out.view().find("10.0.0.2"), std::string_view::npos);
}

TEST(ClusterMap, IsStrictFromTheFirstMoveOn) {
  NodeView view = view_of_b();
  EXPECT_FALSE(ClusterMap(view, {"b1"}).strict());
  view.moves.push_back({.cluster = view.cluster->name});
  EXPECT_TRUE(ClusterMap(view, {"b1"}).strict());
}

}  // namespace
}  // namespace redoubt::server
