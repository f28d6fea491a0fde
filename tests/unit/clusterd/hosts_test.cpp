#include <gtest/gtest.h>

#include "clusterd/health/health.h"
#include "clusterd/hosts/host_map.h"

namespace redoubt::clusterd {
namespace {

using Names = std::vector<std::string>;

// A host's name begins with its zone: a1 and a2 are in zone a. There are sentinels on a1, b1 and c1.
class Hosts : public testing::Test {
 protected:
  Hosts() { place_sentinels({"a1", "b1", "c1"}); }

  static topology::Site site_of(const std::string& host) { return {.host = host, .zone = host.substr(0, 1)}; }
  net::Address next_address() { return {"10.0.0.1", next_port_++}; }

  void place_sentinels(const Names& hosts) {
    topology.voters.clear();
    observations.sentinels.clear();
    for (const std::string& host : hosts) {
      const net::Address address = next_address();
      topology.voters.push_back({.id = {net::to_string(address)}, .address = address, .site = site_of(host)});
      observations.sentinels.push_back({.id = topology.voters.back().id, .reachable = true});
    }
  }

  // The primary is on the first host.
  topology::Group& add_group(const std::string& name, const Names& hosts,
                             topology::Durability durability = topology::Durability::kSync) {
    topology::Group group{.name = name, .epoch = topology::Epoch{1}, .settings = {.durability = durability}};
    for (const std::string& host : hosts) {
      const bool is_first = group.nodes.empty();
      const topology::Node node{.id = {fmt::format("{}{}", name, group.nodes.size())},
                                .run = {"run"},
                                .address = next_address(),
                                .site = site_of(host)};
      group.nodes.push_back(node);
      if (is_first || group.is_sync()) group.in_sync.push_back(node.member());
      const control::NodeStatus status{.node = node.id,
                                       .run = node.run,
                                       .epoch = group.epoch,
                                       .role = is_first ? control::NodeRole::kPrimary : control::NodeRole::kReplica,
                                       .has_copy = true,
                                       .link_up = true,
                                       .followed = true};
      observations.nodes[node.id] = {.node = node.id, .reachable = true, .status = status};
    }
    group.primary = group.in_sync.front();
    topology.groups.put(group);
    return *topology.groups.edit(name);
  }

  void add_spare(const std::string& host) {
    const net::Address address = next_address();
    observations.spares.push_back({address, true, {.node = {net::to_string(address)}, .site = site_of(host)}});
  }

  void stop_node(const std::string& name, std::size_t index) {
    topology::Group& group = *topology.groups.edit(name);
    const topology::Member member = group.nodes[index].member();
    observations.nodes[member.node].reachable = false;
    observations.nodes[member.node].suspicions.resize(2);
    if (member != group.primary) std::erase(group.in_sync, member);
  }

  void stop_host(const std::string& host) {
    const HostReport report = map().hosts.at(host);
    for (const HostedNode& node : report.nodes)
      stop_node(node.group, static_cast<std::size_t>(node.id.text.back() - '0'));
    for (std::size_t i = 0; i < topology.voters.size(); ++i) {
      if (topology.voters[i].host() == host) observations.sentinels[i].reachable = false;
    }
    for (control::ObservedSpare& spare : observations.spares) {
      if (spare.status.site->host == host) spare.reachable = false;
    }
  }

  HostMap map() const { return map_hosts({topology, observations, histories, stale}); }
  Impact without(const std::string& name) const {
    return name.size() == 1 ? map().zones.at(name).impact : map().hosts.at(name).impact;
  }
  // What the loss of a host or zone does to the one group that it affects.
  GroupImpact fate_without(const std::string& name) const {
    const Impact impact = without(name);
    EXPECT_EQ(impact.groups.size(), 1U) << name;
    return impact.groups.empty() ? GroupImpact() : impact.groups.front();
  }

  std::vector<Finding> findings() const { return diagnose({topology, observations, histories, stale}, {}); }
  Names codes() const {
    Names found;
    for (const Finding& finding : findings()) {
      found.push_back(std::string(finding.code) + (finding.severity == topology::Severity::kInfo ? " (info)" : ""));
    }
    return found;
  }

  topology::Topology topology;
  Observations observations;
  Histories histories;
  std::optional<std::string> stale;

 private:
  std::uint16_t next_port_ = 7000;
};

TEST_F(Hosts, AHostListsWhatRunsOnItAndIsDownOnlyWhenNothingAnswers) {
  add_group("g", {"a1", "b1", "c1"});
  add_group("h", {"b1", "a1", "c1"});
  add_spare("a1");
  observations.nodes[{"g0"}].status->memory_limit = 100;
  observations.nodes[{"h1"}].status->memory_limit = 20;
  const HostReport host = map().hosts.at("a1");
  EXPECT_EQ(std::tuple(host.zone, host.nodes.size(), host.primaries(), host.spares.size(), host.voters, host.promised),
            std::tuple("a", 2U, 1U, 1U, 1U, 120U));
  EXPECT_EQ(host.state(), HostState::kUp);
  stop_node("h", 1);
  EXPECT_EQ(map().hosts.at("a1").state(), HostState::kDegraded);
  stop_host("a1");
  EXPECT_EQ(map().hosts.at("a1").state(), HostState::kDown);
}

TEST_F(Hosts, ASpareThatHasJoinedAGroupIsCountedOnce) {
  const topology::Node node = add_group("g", {"a1", "b1", "c1"}).nodes[0];
  observations.spares.push_back({node.address, true, {.node = node.id, .site = node.site}});
  EXPECT_TRUE(map().hosts.at("a1").spares.empty());
}

TEST_F(Hosts, AMemberWithNoZoneIsInThatOfItsHost) {
  add_group("g", {"a1", "b1", "c1"});
  topology.voters[0].site->zone.clear();
  EXPECT_EQ(without("a").votes.left, 2U);
  topology.voters[0].site->zone = "b";
  EXPECT_EQ(without("b").votes.left, 1U);
  EXPECT_EQ(map().hosts.at("a1").zone, "");
  EXPECT_EQ(codes(), (Names{"zone_at_risk", "host_zones_differ (info)"}));
}

TEST_F(Hosts, ASpreadGroupSurvivesAnyOneLoss) {
  add_group("g", {"a1", "b1", "c2"});
  for (const std::string name : {"a", "b", "c", "a1", "b1", "c1", "c2"}) EXPECT_TRUE(without(name).is_safe()) << name;
  EXPECT_TRUE(fate_without("a1").fails_over);
  EXPECT_FALSE(fate_without("a").may_lose_writes);
  EXPECT_TRUE(without("b1").groups.empty());
  EXPECT_EQ(describe(without("a")), "1 group would fail over. The quorum would hold, with 2 of 3 sentinels.");
  EXPECT_EQ(codes(), Names{});
}

TEST_F(Hosts, TwoOfThreeOnOneHostStopWritesUnlessOneCopyIsEnough) {
  topology::Group& group = add_group("g", {"a1", "a1", "b1"});
  EXPECT_TRUE(fate_without("a1").fails_over);
  EXPECT_EQ(fate_without("a1").stoppage, Stoppage::kTooFewInSync);
  EXPECT_FALSE(fate_without("a1").loses_data);
  ASSERT_EQ(codes(), Names{"host_at_risk"});
  EXPECT_EQ(findings()[0].summary, "The loss of host a1 would stop writes to group g.");
  group.settings.min_in_sync = 1;
  EXPECT_TRUE(without("a1").is_safe());
  EXPECT_EQ(codes(), Names{});
}

TEST_F(Hosts, DataIsLostWithItsLastLiveHolder) {
  add_group("g", {"a1", "a2", "b1"});
  EXPECT_FALSE(fate_without("a").loses_data);
  topology.groups.edit("g")->in_sync.pop_back();
  EXPECT_TRUE(fate_without("a").loses_data);
  EXPECT_FALSE(fate_without("a1").loses_data);
}

TEST_F(Hosts, WhatIsDownAlreadyCounts) {
  add_group("g", {"a2", "b2", "c2"});
  stop_node("g", 2);
  EXPECT_EQ(fate_without("b2").stoppage, Stoppage::kTooFewInSync);
  EXPECT_TRUE(without("c2").is_safe());
  observations.sentinels[0].reachable = false;
  EXPECT_TRUE(without("a1").is_safe());
  EXPECT_FALSE(without("b1").votes.has_majority());
}

TEST_F(Hosts, AFailoverNeedsASuccessorTheQuorumAndNoMaintenance) {
  topology::Group& group = add_group("g", {"a1", "b1", "c1"});
  group.nodes[1].priority = 0;
  EXPECT_TRUE(without("a1").is_safe());
  group.nodes[2].maintenance = true;
  EXPECT_EQ(fate_without("a1").stoppage, Stoppage::kNoSuccessor);
  EXPECT_FALSE(fate_without("a1").loses_data);
  group.nodes[2].maintenance = false;
  observations.nodes[{"g2"}].status->disk_failing = true;
  EXPECT_EQ(fate_without("a1").stoppage, Stoppage::kUnfitSuccessor);
  group.settings.quorum = 3;
  EXPECT_EQ(fate_without("a1").stoppage, Stoppage::kBelowQuorum);
  group.settings.maintenance = true;
  EXPECT_EQ(fate_without("a1").stoppage, Stoppage::kMaintenance);
  EXPECT_TRUE(without("b1").is_safe());
}

TEST_F(Hosts, WithoutAMajorityNoReplicaIsPromotedOrDropped) {
  place_sentinels({"a1", "a1", "b1"});
  add_group("led", {"a1", "b1", "c1"});
  add_group("held", {"b1", "a1", "c1"});
  add_group("apart", {"b1", "c1", "d1"});
  const Impact impact = without("a1");
  ASSERT_EQ(impact.groups.size(), 2U);
  EXPECT_EQ(impact.groups[0].stoppage, Stoppage::kNoMajorityToDrop);
  EXPECT_EQ(impact.groups[1].stoppage, Stoppage::kNoMajorityToPromote);
  ASSERT_EQ(codes(), Names{"host_at_risk"});
  EXPECT_EQ(findings()[0].summary, "The loss of host a1 would cost the sentinels their quorum.");
}

TEST_F(Hosts, AnAsyncGroupMayLoseItsLatestWritesAndNeedsNoReplica) {
  add_group("g", {"a1", "b1", "b1"}, topology::Durability::kAsync);
  EXPECT_TRUE(fate_without("a1").may_lose_writes);
  EXPECT_TRUE(
      describe(without("a1")).starts_with("1 group would fail over, which may cost 1 async group the latest writes."));
  EXPECT_TRUE(without("a1").is_safe());
  EXPECT_TRUE(without("b1").groups.empty());
  EXPECT_EQ(codes(), Names{});
}

TEST_F(Hosts, AnAsyncPrimaryFencesItselfWithoutAMajorityAndAReplica) {
  place_sentinels({"d1", "d1", "b1"});
  add_group("g", {"a1", "b1", "c1"}, topology::Durability::kAsync);
  EXPECT_TRUE(without("d1").groups.empty());
  stop_node("g", 2);
  EXPECT_EQ(fate_without("d1").stoppage, Stoppage::kFenced);
}

TEST_F(Hosts, AZoneIsAWarningOnlyIfABetterSpreadIsPossible) {
  place_sentinels({"a1", "a2", "a3"});
  add_group("g", {"a1", "a2", "a3"});
  EXPECT_EQ(codes(), Names{});
  add_spare("b1");
  EXPECT_EQ(codes(), Names{"zone_at_risk"});
  place_sentinels({"a1", "a2", "b1"});
  add_group("g", {"a1", "a2", "b1"});
  EXPECT_EQ(codes(), Names{"zone_at_risk (info)"});
  add_spare("c1");
  EXPECT_EQ(codes(), Names{"zone_at_risk"});
}

TEST_F(Hosts, AFleetOnOneMachineIsToldSoOnce) {
  place_sentinels({"a1", "a1", "a1"});
  add_group("g", {"a1", "a1", "a1"});
  EXPECT_EQ(codes(), Names{"single_host"});
}

TEST_F(Hosts, AHostThatIsDownIsOneFinding) {
  add_group("g", {"a1", "b1", "c2"});
  add_group("h", {"b1", "a1", "c2"});
  stop_host("c2");
  ASSERT_EQ(codes(), Names{"host_down"});
  EXPECT_EQ(findings()[0].summary, "Host c2 in zone c is down.");
  EXPECT_EQ(findings()[0].groups, (Names{"g", "h"}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "One more failure would stop groups g and h.", findings()[0].detail);
  topology.host_marks = {{{.name = "c2", .maintenance = true}}};
  ASSERT_EQ(codes(), Names{"host_down"});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "It is in maintenance", findings()[0].detail);
}

TEST_F(Hosts, AHostThatIsDownSaysForHowLongAndWhatRepairWillDo) {
  const auto detail = [&] {
    return diagnose({topology, observations, histories, stale}, UnixMillis(Seconds(180)))[0].detail;
  };
  add_group("g", {"a1", "b1", "c2"});
  add_spare("c2");
  stop_host("c2");
  EXPECT_TRUE(detail().starts_with("Nothing has answered there for 3 minutes: 1 spare and 1 node of group g."))
      << detail();
  EXPECT_TRUE(detail().ends_with("There is no spare to take the place of its nodes.")) << detail();
  add_spare("a1");
  EXPECT_TRUE(detail().ends_with("once they have been down for 10 minutes, if spares fit.")) << detail();
  stop_host("c1");
  EXPECT_TRUE(detail().ends_with("until 60 minutes have passed.")) << detail();
  topology.jobs.put({.id = {"j1"}, .kind = topology::JobKind::kRepair, .placement = {{{.from = {.id = "g2"}}}}});
  EXPECT_TRUE(detail().ends_with("Job j1 is replacing what ran there.")) << detail();
}

TEST_F(Hosts, AZoneThatIsDownStandsForItsHostsAndGroupsThatStopAreStillNamed) {
  place_sentinels({"a1", "a2", "b1", "b2", "c1"});
  add_group("g", {"a1", "b1", "c1"});
  add_group("lone", {"c2"});
  stop_host("c1");
  stop_host("c2");
  EXPECT_EQ(codes(), (Names{"primary_down", "zone_down"}));
}

TEST_F(Hosts, AHostOfSparesIsOnlyWorthANoteAndAForgottenMaintenanceIsAWarning) {
  add_spare("a2");
  add_spare("a2");
  stop_host("a2");
  EXPECT_EQ(codes(), Names{"host_down (info)"});
  topology.host_marks = {{{.name = "a2", .drained = true}, {.name = "b1", .maintenance = true}}};
  EXPECT_EQ(codes(), Names{"host_maintenance"});
}

}  // namespace
}  // namespace redoubt::clusterd
