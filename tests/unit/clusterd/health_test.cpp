#include "clusterd/health/health.h"

#include <gtest/gtest.h>

namespace redoubt::clusterd {
namespace {

using Codes = std::vector<std::string_view>;

// Three sentinels and a sync group of three, all well and each on a host of its own.
class Health : public testing::Test {
 protected:
  Health() {
    topology::Group group{.name = "g", .epoch = topology::Epoch{1}};
    for (const std::string name : {"a", "b", "c"}) {
      topology.voters.push_back({{name}, {name, 26379}});
      observations.sentinels.push_back({.id = {name}, .reachable = true});
      const topology::Node& node = group.nodes.emplace_back(topology::Node{{name}, {"run"}, {name, 6379}});
      group.in_sync.push_back(node.member());
      const auto role = name == "a" ? control::NodeRole::kPrimary : control::NodeRole::kReplica;
      observations.nodes[node.id] = {
          .reachable = true,
          .status = control::NodeStatus{
              .node = node.id, .run = node.run, .epoch = group.epoch, .role = role, .has_copy = true, .link_up = true}};
    }
    group.primary = group.in_sync.front();
    topology.groups.put(group);
  }

  topology::Group& group() { return *topology.groups.edit("g"); }

  void lose(const std::string& name) {
    observations.nodes[{name}].reachable = false;
    observations.nodes[{name}].suspicions.resize(2);
    std::erase_if(group().in_sync, [&](const auto& member) { return member.node.text == name && name != "a"; });
  }

  Codes codes() const {
    Codes found;
    for (const Finding& finding : diagnose({topology, observations, histories, stale}, {}))
      found.push_back(finding.code);
    return found;
  }

  topology::Topology topology;
  Observations observations;
  Histories histories;
  std::optional<std::string> stale;
};

TEST_F(Health, AWellFleetHasNoFindings) { EXPECT_EQ(codes(), Codes{}); }

TEST_F(Health, WarnsBeforeWritesStopAndThenPutsThatFirst) {
  lose("c");
  EXPECT_EQ(codes(), (Codes{"node_down", "no_spare_replica"}));
  lose("b");
  EXPECT_EQ(codes(), (Codes{"writes_refused", "node_down", "node_down", "no_failover_candidate"}));
}

TEST_F(Health, AReplicaThatTheSentinelsWouldNotPromoteIsNoFailoverCandidate) {
  group().nodes[1].priority = 0;
  control::NodeStatus& status = *observations.nodes[{"c"}].status;
  status.followed = true;
  status.has_copy = false;
  EXPECT_EQ(codes(), Codes{"no_failover_candidate"});
}

TEST_F(Health, ARestartedPrimaryIsDownThoughItAnswers) {
  observations.nodes[{"a"}].status->run = {"another run"};
  EXPECT_EQ(codes(), Codes{"primary_down"});
}

TEST_F(Health, WarnsOfOneHostAQuorumAtRiskAndMemory) {
  for (topology::Node& node : group().nodes) node.address.host = "a";
  observations.sentinels[2].reachable = false;
  histories[{"a"}].latest = parse_info("used_memory:95\r\nmaxmemory:100\r\nmaxmemory_policy:noeviction\r\n");
  EXPECT_EQ(codes(), (Codes{"quorum_at_risk", "memory_near_limit", "single_host"}));
  histories[{"a"}].latest = parse_info("used_memory:89\r\nmaxmemory:100\r\naof_last_write_status:err\r\n");
  EXPECT_EQ(codes(), (Codes{"disk_failing", "quorum_at_risk", "single_host"}));
}

TEST(Samples, AreRatesAndSkipARestart) {
  NodeHistory history;
  const auto read = [&](std::int64_t at, std::string_view info) {
    NodeStats figures = parse_info(info);
    figures.at = unix_millis(at);
    history.add(figures, figures.at);
  };
  read(1000, "total_commands_processed:100\r\n");
  read(3000, "total_commands_processed:700\r\ndb0:keys=4,expires=1\r\ndb9:keys=3,expires=0\r\n");
  read(4000, "total_commands_processed:5\r\n");
  ASSERT_EQ(history.samples.size(), 1U);
  EXPECT_EQ(history.samples[0].ops_per_second, 300);
  EXPECT_EQ(history.samples[0].keys, 7);
}

}  // namespace
}  // namespace redoubt::clusterd
