#include "common/topology/site_changes.h"

#include <gtest/gtest.h>

#include "common/net/hosts.h"
#include "common/topology/change.h"

namespace redoubt::topology {
namespace {

net::Address at_port(std::uint16_t port) { return {"10.0.0.1", port}; }
Node listed_at(const std::string& name, std::uint16_t port) { return {{name}, {"run"}, at_port(port)}; }

class SiteChanges : public testing::Test {
 protected:
  void SetUp() override {
    for (const std::uint16_t port : {11, 12, 13}) topology.voters.push_back({{std::to_string(port)}, at_port(port)});
    ASSERT_TRUE(make(CreateGroup{"g", {listed_at("a", 1), listed_at("b", 2)}}));
    ASSERT_TRUE(make(CreateGroup{"h", {listed_at("c", 3)}}));
  }
  bool make(const Change& change) {
    auto next = topology::apply(topology, change, {});
    if (!next) return false;
    topology = next.take();
    return true;
  }
  bool move(const std::string& name, std::uint16_t port) {
    return make(LocateNode{topology.group_of({name})->name, {{name}, {"run"}}, at_port(port)});
  }
  int port_of(const std::string& name) const { return topology.group_of({name})->find(NodeId{name})->address.port; }

  Topology topology;
};

TEST_F(SiteChanges, NodesThatTradeAddressesNeverShareOne) {
  ASSERT_TRUE(move("a", 2));
  EXPECT_EQ(std::tuple(port_of("a"), port_of("b"), port_of("c")), std::tuple(2, 1, 3));
  ASSERT_TRUE(move("b", 3));
  EXPECT_EQ(std::tuple(port_of("a"), port_of("b"), port_of("c")), std::tuple(2, 3, 1));
  EXPECT_EQ(topology.groups.find("g")->primary.node, NodeId{"a"});
}

TEST_F(SiteChanges, AMoveIsRefusedForAnEarlierRunOrToAStockServersAddress) {
  EXPECT_FALSE(make(LocateNode{"g", {{"a"}, {"earlier"}}, at_port(9)}));
  ASSERT_TRUE(make(CreateGroup{
      .name = "s", .nodes = {listed_at("d", 4)}, .settings = {.durability = Durability::kAsync}, .stock = Login{}}));
  EXPECT_FALSE(move("a", 4));
}

TEST_F(SiteChanges, VotersTradeAddresses) {
  ASSERT_TRUE(make(LocateVoter{{"11"}, at_port(12)}));
  EXPECT_EQ(topology.voters[0].address, at_port(12));
  EXPECT_EQ(topology.voters[1].address, at_port(11));
}

TEST_F(SiteChanges, AReplacementDoesNotCountTowardsMinInSync) {
  Node newcomer = listed_at("d", 4);
  newcomer.replaces = NodeId{"b"};
  ASSERT_TRUE(make(AddNode{"g", newcomer}));
  EXPECT_FALSE(make(ConfigureGroup{.group = "g", .min_in_sync = 3}));
  ASSERT_TRUE(make(ConfigureGroup{.group = "g", .min_in_sync = 2}));
  EXPECT_TRUE(make(RemoveNode{"g", {"b"}}));
  EXPECT_FALSE(make(RemoveNode{"g", {"d"}}));
}

TEST(HostToOffer, IsOneThatOtherMachinesCanDialIfThereIsAny) {
  const auto offered = [](const std::vector<std::string>& bind) { return net::host_to_offer(bind); };
  EXPECT_EQ(offered({"127.0.0.1", "-::1"}), "127.0.0.1");
  EXPECT_EQ(offered({"127.0.0.1", "-10.0.0.1", "10.0.0.2"}), "10.0.0.1");
  EXPECT_EQ(offered({"*", "-::*"}), net::kCallingHost);
  EXPECT_EQ(offered({"::1", "0.0.0.0"}), net::kCallingHost);
}

}  // namespace
}  // namespace redoubt::topology
