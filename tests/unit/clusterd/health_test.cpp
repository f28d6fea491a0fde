#include "clusterd/health/health.h"

#include <gtest/gtest.h>

#include "clusterd/health/role_checks.h"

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
          .node = node.id,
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

TEST_F(Health, ASlowDiskIsNamedWithWhetherFailoversWaitForIt) {
  const auto detail = [&] { return diagnose({topology, observations, histories, stale}, {}).back().detail; };
  observations.sentinels[0].slowest_sync = Millis(120);
  EXPECT_EQ(codes(), Codes{});
  observations.sentinels[1].slowest_sync = Millis(470);
  ASSERT_EQ(codes(), Codes{"sentinel_disk_slow"});
  EXPECT_TRUE(detail().ends_with("470 ms in the last minute. The other sentinels still make a majority without it."));
  observations.sentinels[2].reachable = false;
  observations.sentinels[2].slowest_sync = Millis(900);
  ASSERT_EQ(codes(), (Codes{"quorum_at_risk", "sentinel_disk_slow"}));
  EXPECT_TRUE(detail().ends_with("a failover may take that much longer."));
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

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

class HalfBroken : public Health {
 protected:
  control::NodeStatus& status(const std::string& name) { return *observations.nodes[{name}].status; }

  void drop(const std::string& name) {
    std::erase_if(group().in_sync, [&](const auto& member) { return member.node.text == name; });
  }

  void cut(const std::string& one, const std::string& other) {
    status(one).misses.push_back({.node = {other}});
    status(other).misses.push_back({.node = {one}});
    pass(Millis(0));
  }

  // Then the sentinel reports every node, and each one but `frozen` answers the daemon's INFO.
  void pass(Millis time, const std::string& frozen = "") {
    now += time;
    for (const auto& [id, node] : observations.nodes) {
      observations.note_misses(node, now);
      if (id.text != frozen) histories[id].latest = NodeStats{.at = now};
    }
  }

  void replace_primary(topology::Explanation why) {
    why.old_primary = group().nodes[0].address;
    drop("a");
    group().primary = group().nodes[1].member();
    status("a").role = control::NodeRole::kReplica;
    status("b").role = control::NodeRole::kPrimary;
    group().promotion =
        topology::Event{.kind = "failover", .message = "It failed over.", .epoch = group().epoch, .explanation = why};
  }

  // Ten seconds of these batches a second.
  void serve(std::int64_t read_only, std::int64_t writes, std::int64_t round_trip_usec) {
    NodeHistory& history = histories[{"a"}];
    for (int second = 0; second <= 10; ++second) {
      const NodeStats before = history.latest.value_or(NodeStats{});
      NodeStats figures =
          parse_info(fmt::format("read_only_batches:{}\r\nwrite_batches:{}\r\nreplica_round_trip_usec:{}\r\n",
                                 before.read_only_batches + read_only, before.write_batches + writes, round_trip_usec));
      figures.at = now += Seconds(1);
      history.add(figures, now);
    }
  }

  Finding finding(std::string_view code) const {
    const std::vector<Finding> all = diagnose({topology, observations, histories, stale}, {});
    const auto found = std::ranges::find(all, code, &Finding::code);
    return found != all.end() ? *found : Finding{};
  }

  GroupReport report() { return report_group({topology, observations, histories, stale}, group()); }

  std::string primary_check() {
    const GroupReport seen = report();
    const Status fit = check_role(seen, seen.of({"a"}), /*primary=*/true, &status("a"));
    return fit ? "ok" : fit.error().message;
  }

  UnixMillis now = unix_millis(1'000'000);
};

TEST_F(HalfBroken, APrimaryThatCannotReachItsReplicasIsOneFindingBeforeAndAfterTheyAreDropped) {
  cut("a", "b");
  cut("a", "c");
  group().settings.maintenance = true;
  pass(Seconds(1));
  EXPECT_EQ(codes(), (Codes{"primary_cut_off", "group_maintenance"}));
  EXPECT_SAYS(finding("primary_cut_off").summary, "a:6379 cannot reach b:6379 and c:6379");
  EXPECT_SAYS(finding("primary_cut_off").detail, "in maintenance");
  EXPECT_EQ(report().state, GroupState::kDegraded);

  group().settings.maintenance = false;
  drop("b");
  drop("c");
  EXPECT_EQ(codes(), (Codes{"primary_cut_off", "no_failover_candidate"}));
  EXPECT_SAYS(finding("primary_cut_off").detail, "b:6379 (it is not in the in-sync set)");
}

TEST_F(HalfBroken, ABrokenLinkIsNamedOnceAndUnderItsReplica) {
  cut("a", "c");
  drop("c");
  pass(Seconds(1));
  EXPECT_EQ(codes(), (Codes{"link_broken", "no_spare_replica"}));
  EXPECT_EQ(finding("link_broken").summary, "c:6379 of group g cannot reach a:6379.");
}

TEST_F(HalfBroken, ALinkBetweenReplicasCountsThoughOnlyOneEndReportsIt) {
  status("c").misses.push_back({.node = {"b"}});
  pass(Millis(0));
  pass(Seconds(1));
  EXPECT_EQ(codes(), Codes{"link_broken"});
  EXPECT_SAYS(finding("link_broken").detail, "After a failover");
}

TEST_F(HalfBroken, BriefMissesAreNoFindingAndDoNotAddUp) {
  for (int round = 0; round < 3; ++round) {
    cut("b", "c");
    pass(Millis(900));
    EXPECT_EQ(codes(), Codes{});
    status("b").misses = status("c").misses = {};
    pass(Millis(10));
  }
}

TEST_F(HalfBroken, AFrozenNodeIsNoBrokenLinkBeforeOrAfterItIsFoundDown) {
  group().settings.down_after = Seconds(30);
  status("a").misses = status("b").misses = {{.node = {"c"}}};
  pass(Millis(0));
  pass(Seconds(29), "c");
  EXPECT_EQ(codes(), Codes{});
  lose("c");
  pass(Seconds(60), "c");
  EXPECT_EQ(codes(), (Codes{"node_down", "no_spare_replica"}));
}

TEST_F(HalfBroken, ALinkToANodeThatOnlyTheSentinelsReachIsNamedOnceTheyWouldHaveFoundItDown) {
  cut("b", "c");
  status("c").misses = {};
  pass(group().settings.down_after + Seconds(1), "c");
  EXPECT_EQ(codes(), Codes{"link_broken"});
}

TEST_F(HalfBroken, ACutOffPrimaryIsStillNamedOnceReplaced) {
  cut("a", "b");
  cut("a", "c");
  replace_primary({.cause = "could not reach its replicas"});
  pass(Seconds(1));
  EXPECT_EQ(codes(), (Codes{"link_broken", "no_spare_replica", "recent_failover"}));
  EXPECT_EQ(finding("link_broken").summary, "a:6379 of group g cannot reach b:6379 and c:6379.");
  EXPECT_SAYS(finding("link_broken").detail, "It was the primary.");
  EXPECT_SAYS(finding("recent_failover").detail, "but could not reach its replicas.");
}

TEST_F(HalfBroken, AFailingDiskSaysWhyThePrimaryStays) {
  status("a").disk_failing = status("b").disk_failing = true;
  group().nodes[2].priority = 0;
  EXPECT_EQ(codes(), (Codes{"disk_failing", "disk_failing"}));
  EXPECT_SAYS(finding("disk_failing").detail,
              "No replica is fit to take over: b:6379 (it cannot write to its disk), c:6379 (its priority is 0).");
}

TEST_F(HalfBroken, AHungDiskIsCriticalOnAPrimaryAndStillNamedOnceReplaced) {
  status("a").disk_hung = true;
  EXPECT_EQ(codes(), Codes{"disk_hung"});
  EXPECT_EQ(finding("disk_hung").severity, topology::Severity::kCritical);
  replace_primary({.cause = "was waiting for its disk"});
  EXPECT_EQ(codes(), (Codes{"disk_hung", "no_spare_replica", "recent_failover"}));
  EXPECT_EQ(finding("disk_hung").severity, topology::Severity::kWarning);
}

TEST_F(HalfBroken, AReplicaThatIsKeptOutIsNotSaidToBeCatchingUp) {
  drop("c");
  EXPECT_EQ(codes(), (Codes{"no_spare_replica", "replica_syncing"}));
  status("a").keeps_out = {{{"c"}, "it kept replies waiting"}};
  EXPECT_EQ(codes(), (Codes{"replica_kept_out", "no_spare_replica"}));
  EXPECT_SAYS(finding("replica_kept_out").summary, "it kept replies waiting");
  lose("c");
  EXPECT_EQ(codes(), (Codes{"node_down", "no_spare_replica"}));
}

TEST_F(HalfBroken, LeasesAreSuggestedOnlyWhileManyReadsWaitOnDistance) {
  const auto codes_after = [&](std::int64_t read_only, std::int64_t writes, std::int64_t round_trip_usec) {
    now += std::chrono::minutes(2);
    serve(read_only, writes, round_trip_usec);
    return codes();
  };
  EXPECT_EQ(codes_after(400, 100, 2000), Codes{"reads_wait_on_distance"});
  EXPECT_SAYS(finding("reads_wait_on_distance").detail, "80%");
  EXPECT_SAYS(finding("reads_wait_on_distance").detail, "2.0 ms");
  EXPECT_EQ(codes_after(5, 0, 2000), Codes{});
  EXPECT_EQ(codes_after(400, 500, 2000), Codes{});
  EXPECT_EQ(codes_after(400, 100, 200), Codes{});
  group().settings.reads = topology::Reads::kLeased;
  EXPECT_EQ(codes_after(400, 100, 2000), Codes{});
}

TEST_F(HalfBroken, ThePrimarysCheckSaysWhyItCannotAnswer) {
  EXPECT_EQ(primary_check(), "not confirmed by its replicas");
  status("a").confirmed = true;
  status("a").misses = {{.node = {"b"}}};
  EXPECT_EQ(primary_check(), "ok");
  status("a").misses.push_back({.node = {"c"}});
  EXPECT_EQ(primary_check(), "cut off from its replicas");
  drop("b");
  drop("c");
  EXPECT_EQ(primary_check(), "too few nodes in sync");
  group().source.emplace();
  EXPECT_EQ(primary_check(), "ok");
  group().settings.durability = topology::Durability::kAsync;
  status("a").confirmed = false;
  EXPECT_EQ(primary_check(), "it has fenced itself");
  status("a").disk_failing = true;
  EXPECT_EQ(primary_check(), "its disk fails");
  status("a").disk_hung = true;
  EXPECT_EQ(primary_check(), "its disk hangs");
}

#undef EXPECT_SAYS

TEST(Samples, OfANodeThatIsSeldomReadCoverHalfAnHour) {
  const auto kept_at_intervals_of = [](std::int64_t seconds) {
    NodeHistory history;
    for (std::int64_t round = 1; round <= 1000; ++round) {
      const UnixMillis at = unix_millis(round * seconds * 1000);
      history.add({.at = at}, at);
    }
    return history.samples.size();
  };
  EXPECT_EQ(kept_at_intervals_of(1), 600U);
  EXPECT_EQ(kept_at_intervals_of(50), 37U);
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
