#include <fmt/format.h>

#include "common/base/random.h"
#include "common/topology/job_lifecycle.h"
#include "tests/unit/clusterd/placement/model_fleet.h"

namespace redoubt::clusterd::placement {
namespace {

using Hosts = std::multiset<std::string>;
using topology::JobKind;
using topology::JobState;

constexpr Seconds kDelay{600};
constexpr std::uint64_t kGigabyte = 1 << 30;

#define EXPECT_SAYS(text, part) EXPECT_NE(std::string(text).find(part), std::string::npos) << (text)

GroupOrder order_of(std::size_t groups, std::size_t size, const std::string& prefix = "g") {
  GroupOrder order{.size = size};
  for (std::size_t i = 1; i <= groups; ++i) order.names.push_back(prefix + std::to_string(i));
  return order;
}

// The distinct hosts, and zones.
std::pair<std::size_t, std::size_t> spread_of(const topology::Group& group) {
  std::set<std::string_view> hosts;
  std::set<std::string_view> zones;
  for (const topology::Node& node : group.nodes) {
    hosts.insert(node.host());
    zones.insert(node.zone());
  }
  return {hosts.size(), zones.size()};
}

std::size_t unevenness(const ModelFleet& fleet) {
  const std::map<std::string, std::size_t> counts = fleet.primaries();
  const auto [least, most] = std::ranges::minmax(counts | std::views::values);
  return most - least;
}

Plan balance_of(const ModelFleet& fleet) {
  Layout layout = fleet.layout();
  return plan_balance(layout, Initiative::kAsked);
}

Plan repair_of(const ModelFleet& fleet) {
  Layout layout = fleet.layout();
  return plan_repair(layout, kModelPolicy, Initiative::kAsked);
}

Plan drain_of(const ModelFleet& fleet, const std::string& host) {
  Layout layout = fleet.layout();
  return plan_host_drain(layout, *layout.find_host(host), Initiative::kAsked);
}

TEST(NewGroups, SpreadOverZonesWithEvenPrimaries) {
  ModelFleet fleet;
  fleet.add_hosts("aabbcc", 3);
  ASSERT_TRUE(fleet.create(order_of(6, 3)));
  for (const topology::Group& group : fleet.topology.groups) EXPECT_EQ(spread_of(group).second, 3U);
  EXPECT_EQ(unevenness(fleet), 0U);
}

TEST(NewGroups, UseEverySpareThoughThatCostsSomeAZone) {
  ModelFleet fleet;
  fleet.add_hosts("aabc", 3);
  ASSERT_TRUE(fleet.create(order_of(4, 3)));
  for (const topology::Group& group : fleet.topology.groups) EXPECT_EQ(spread_of(group).first, 3U);
}

TEST(NewGroups, SayWhatIsLacking) {
  ModelFleet fleet;
  fleet.add_host("h1", "a", 5, 4 * kGigabyte);
  fleet.add_host("h2", "b", 5, kGigabyte);
  EXPECT_SAYS(fleet.create(order_of(1, 3)).error().message, "10 ready, on 2 hosts, so it lacks 1 on other hosts");
  GroupOrder large = order_of(1, 2);
  large.demand.limit = 2 * kGigabyte;
  EXPECT_SAYS(fleet.create(large).error().message, "5 spares on a host with too little memory left");
}

TEST(NewGroups, ShareAHostOnlyIfTheFleetHasNoOther) {
  ModelFleet fleet;
  fleet.add_host("h1", "", 3);
  EXPECT_TRUE(fleet.create(order_of(1, 3)));
}

TEST(NewGroups, LeadFromThePreferredZone) {
  ModelFleet fleet;
  fleet.add_hosts("abcdd", 4);
  GroupOrder order = order_of(4, 2);
  order.primary_zone = "d";
  ASSERT_TRUE(fleet.create(order));
  EXPECT_EQ(fleet.primaries()["h4"], 2U);
  EXPECT_EQ(fleet.primaries()["h5"], 2U);
}

TEST(Repair, WaitsForTheDelayAndThenKeepsTheZone) {
  ModelFleet fleet;
  fleet.add_hosts("abcca", 1);
  fleet.create_on("g", {"h1", "h2", "h3"});
  fleet.down = {"h3:1"};
  fleet.pass(kDelay - Seconds(1));
  EXPECT_FALSE(fleet.decide().job);
  EXPECT_EQ(fleet.mend(), 1U);
  EXPECT_EQ(fleet.hosts_of("g"), (Hosts{"h1", "h2", "h4"}));

  fleet.down.clear();
  fleet.observe();
  EXPECT_EQ(fleet.layout().spares_with_data, 1U);
  fleet.mend();
  EXPECT_EQ(fleet.layout().spares_with_data, 0U);
}

TEST(Repair, GivesUpAZoneOnlyWhenAllOfItHasLongBeenDownOrWhenAsked) {
  ModelFleet fleet;
  fleet.add_hosts("abca", 1);
  fleet.create_on("g", {"h1", "h2", "h3"});
  fleet.down = {"h3:1"};
  fleet.pass(kDelay * 100);
  EXPECT_FALSE(fleet.decide().job);
  EXPECT_SAYS(fleet.decide().outlook.lacks.at(0).sentences.at(0), "1 spare in a zone that the group already uses");
  EXPECT_EQ(repair_of(fleet).steps.size(), 1U);

  fleet.down.clear();
  fleet.let_nodes_act();
  fleet.down = {"h3"};
  fleet.pass(kDelay * (kZonePatience - 1));
  fleet.mend();
  EXPECT_EQ(fleet.hosts_of("g"), (Hosts{"h1", "h2", "h3"}));
  fleet.pass(kDelay);
  fleet.mend();
  EXPECT_EQ(fleet.hosts_of("g"), (Hosts{"h1", "h2", "h4"}));

  fleet.down.clear();
  fleet.mend();
  fleet.pass(kDelay);
  fleet.mend();
  EXPECT_EQ(spread_of(fleet.group("g")).second, 3U);
  EXPECT_EQ(fleet.voter_hosts(), (Hosts{"h1", "h2", "h3"}));
}

TEST(Repair, StandsStillInMaintenanceAndWithoutAQuorum) {
  const std::vector<topology::Change> marks{
      topology::ConfigureGroup{.group = "g", .maintenance = true},
      topology::ConfigureGroup{.group = "g", .replace_after = Millis(0)},
      topology::ConfigureNode{.group = "g", .node = {"h3:1"}, .maintenance = true},
      topology::MarkHost{.host = "h3", .maintenance = true}};
  ModelFleet fleet;
  fleet.add_hosts("abcc", 1);
  fleet.create_on("g", {"h1", "h2", "h3"});
  fleet.down = {"h3:1"};
  fleet.pass(kDelay);
  const topology::Topology unmarked = fleet.topology;
  for (const topology::Change& mark : marks) {
    fleet.must(mark);
    EXPECT_FALSE(fleet.decide().job) << mark.index();
    EXPECT_EQ(repair_of(fleet).steps.size(), 0U);
    fleet.topology = unmarked;
  }
  EXPECT_TRUE(fleet.decide().job);
  fleet.stale = "no majority";
  EXPECT_FALSE(fleet.decide().job);
}

TEST(Repair, StopsToAskWhenAThirdOfTheHostsAreDown) {
  ModelFleet fleet;
  fleet.add_hosts("aabbcc", 6);
  ASSERT_TRUE(fleet.create(order_of(6, 3)));
  fleet.down = {"h2", "h4"};
  fleet.pass(kDelay);
  EXPECT_FALSE(fleet.decide().job);
  EXPECT_EQ(fleet.decide().outlook.wide_outage, "2 of the 6 hosts that run nodes are down.");
  fleet.run(JobKind::kRepair, repair_of(fleet));
  EXPECT_FALSE(fleet.decide().outlook.wide_outage);
  EXPECT_FALSE(fleet.primaries().contains("h2") || fleet.primaries().contains("h4"));
}

TEST(Repair, RestsAfterANewcomerHasFailed) {
  ModelFleet fleet;
  fleet.add_hosts("abcc", 1);
  fleet.create_on("g", {"h1", "h2", "h3"});
  fleet.down = {"h3:1"};
  fleet.pass(kDelay);
  for (const Seconds rest : {Seconds(5), Seconds(10), Seconds(20)}) {
    const topology::JobId id = fleet.start(fleet.decide().job.value());
    fleet.advance_jobs();
    fleet.down.insert("h4:1");
    EXPECT_SAYS(fleet.finish(id).error, "the new node is down");
    EXPECT_EQ(fleet.hosts_of("g"), (Hosts{"h1", "h2", "h3"}));
    fleet.down.erase("h4:1");
    fleet.pass(rest - Seconds(1));
    EXPECT_FALSE(fleet.decide().job);
    fleet.pass(Seconds(1));
  }
}

TEST(Spares, KeepDataThatMayBeTheOnlyCopy) {
  ModelFleet fleet;
  fleet.add_hosts("abc", 2);
  fleet.create_on("deleted", {"h1"});
  fleet.must(topology::DeleteGroup{"deleted"});
  fleet.create_on("forced", {"h2", "h3"});
  fleet.down = {"h2:1"};
  const topology::Group& forced = fleet.group("forced");
  fleet.must(topology::Promote{"forced", forced.epoch, forced.nodes[1].member(), topology::Promote::Basis::kForced});
  fleet.must(topology::RemoveNode{"forced", {"h2:1"}});
  fleet.down.clear();
  fleet.mend();
  const std::vector<Outlook::Hoard> kept{{"h1:1", "It holds data of a group that this fleet no longer has."},
                                         {"h2:1", "It may hold writes that group forced has lost."}};
  EXPECT_EQ(fleet.decide().outlook.hoards, kept);
}

TEST(Spares, KeepAnOldCopyWhileItsGroupIsUnwell) {
  ModelFleet fleet;
  fleet.add_hosts("abc", 1);
  fleet.create_on("g", {"h1", "h2", "h3"});
  fleet.must(topology::RemoveNode{"g", {"h3:1"}});
  fleet.down = {"h2:1"};
  fleet.pass(Seconds(60));
  EXPECT_TRUE(fleet.decide().discards.empty());
  fleet.down.clear();
  fleet.pass(Seconds(2));
  EXPECT_EQ(fleet.decide().discards.size(), 1U);
}

TEST(HostDrain, SaysWhatIsLackingAndEndsOnceAHostIsAdded) {
  ModelFleet fleet;
  fleet.add_hosts("abc", 3);
  ASSERT_TRUE(fleet.create(order_of(3, 3)));
  const topology::Job job = fleet.run(JobKind::kHostDrain, drain_of(fleet, "h1"), "h1");
  EXPECT_EQ(job.state, JobState::kFailed);
  EXPECT_SAYS(job.error, "no spare is ready");
  EXPECT_EQ(fleet.primaries()["h1"], 0U);
  EXPECT_EQ(fleet.mend(), 0U);
  EXPECT_EQ(fleet.decide().outlook.lacks.at(0).sentences.size(), 4U);

  fleet.add_hosts("a", 3);
  fleet.pass(kDelay);
  fleet.mend();
  EXPECT_EQ(fleet.primaries(), (std::map<std::string, std::size_t>{{"h2", 1}, {"h3", 1}, {"h4", 1}}));
  EXPECT_EQ(fleet.voter_hosts(), (Hosts{"h2", "h3", "h4"}));
}

TEST(HostDrain, MovesAGroupOfOne) {
  ModelFleet fleet;
  fleet.add_hosts("ab", 1);
  fleet.create_on("g", {"h1"});
  EXPECT_EQ(fleet.run(JobKind::kHostDrain, drain_of(fleet, "h1"), "h1").state, JobState::kSucceeded);
  EXPECT_EQ(fleet.hosts_of("g"), Hosts{"h2"});
  EXPECT_EQ(fleet.voter_hosts(), Hosts{"h2"});
}

TEST(Balance, FindsAChainOfSwitchovers) {
  ModelFleet fleet;
  fleet.add_hosts("abc", 3);
  fleet.create_on("g1", {"h1", "h2"});
  fleet.create_on("g2", {"h1", "h2"});
  fleet.create_on("g3", {"h2", "h3"});
  EXPECT_EQ(fleet.decide().outlook.switchovers, 2U);
  fleet.run(JobKind::kBalance, balance_of(fleet));
  EXPECT_EQ(unevenness(fleet), 0U);
}

TEST(Balance, KeepsToPrioritiesAndThePreferredZone) {
  ModelFleet fleet;
  fleet.add_hosts("ab", 4);
  for (const char* name : {"g1", "g2"}) fleet.create_on(name, {"h1", "h2"}, {.primary_zone = "a"});
  fleet.create_on("g3", {"h1", "h2"});
  fleet.must(topology::ConfigureNode{.group = "g3", .node = fleet.group("g3").primary.node, .priority = 1});
  fleet.create_on("g4", {"h2", "h1"}, {.primary_zone = "a"});
  fleet.run(JobKind::kBalance, balance_of(fleet));
  EXPECT_EQ(fleet.primaries()["h1"], 4U);
}

TEST(Balance, WaitsToBeAskedUnlessEveryNodeAnnouncesItself) {
  ModelFleet fleet;
  fleet.add_hosts("ab", 2);
  for (auto& [id, process] : fleet.processes) process.node.site->announces = process.node.host() == "h1";
  for (const char* name : {"g1", "g2"}) fleet.create_on(name, {"h1", "h2"});
  fleet.pass(kDelay * 2);
  EXPECT_FALSE(fleet.decide().job);
  EXPECT_EQ(fleet.decide().outlook.uneven, "Of 2 hosts, 1 runs the primaries, and host h1 has 2 of the 2.");
}

TEST(Voters, GrowToThreeAndFiveAndSpreadOverTheZones) {
  ModelFleet fleet;
  fleet.add_hosts("aa", 0);
  EXPECT_EQ(fleet.voter_hosts(), Hosts{"h1"});
  fleet.add_hosts("b", 0);
  EXPECT_EQ(fleet.voter_hosts(), (Hosts{"h1", "h2", "h3"}));
  fleet.add_hosts("c", 0);
  EXPECT_EQ(fleet.voter_hosts(), (Hosts{"h1", "h3", "h4"}));
  fleet.add_hosts("a", 0);
  EXPECT_EQ(fleet.topology.voters.size(), 3U) << "zone a would have three of five";
  fleet.add_hosts("b", 0);
  EXPECT_EQ(fleet.topology.voters.size(), 5U);
  EXPECT_TRUE(fleet.voter_hosts().contains("h6"));
}

TEST(Voters, ADrainLeavesThreeRatherThanFourThatOneZoneCouldHalve) {
  ModelFleet fleet;
  fleet.add_hosts("aabbc", 0);
  EXPECT_EQ(fleet.run(JobKind::kHostDrain, drain_of(fleet, "h2"), "h2").state, JobState::kSucceeded);
  EXPECT_EQ(fleet.topology.voters.size(), 3U);
  EXPECT_EQ(fleet.mend(), 0U);
}

TEST(Voters, ABlankOneIsAdmittedInItsOwnPlaceAndAnOperatorMayAskAgain) {
  ModelFleet fleet;
  fleet.add_hosts("abc", 0);
  const topology::SentinelId old = std::exchange(fleet.sentinels[1].id, {"blank"});
  EXPECT_EQ(fleet.mend(), 1U);
  EXPECT_NE(fleet.topology.find_voter({"blank"}), nullptr);
  EXPECT_TRUE(fleet.apply(topology::ReplaceVoter{old, fleet.sentinels[1]}));
  EXPECT_FALSE(fleet.apply(topology::ReplaceVoter{{"mistyped"}, fleet.sentinels[1]}));
}

void add_random_hosts(ModelFleet& fleet, Random& random) {
  const std::uint64_t zones = 1 + random.below(4);
  for (std::uint64_t host = 1, hosts = 3 + random.below(6); host <= hosts; ++host) {
    fleet.add_host(fmt::format("h{}", host), std::string(1, static_cast<char>('a' + random.below(zones))),
                   1 + random.below(6), (2 + random.below(8)) * kGigabyte, kGigabyte);
  }
  fleet.mend();
}

void expect_within_memory(const ModelFleet& fleet) {
  for (const Host& host : fleet.layout().hosts) EXPECT_LE(host.committed, host.memory) << host.mark.name;
}

TEST(PlacementProperties, GroupsArePlacedWheneverDistinctHostsCanBeFound) {
  for (std::uint64_t seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    ModelFleet fleet;
    const GroupOrder order = order_of(1 + random.below(8), 1 + random.below(4));
    std::size_t usable = 0;
    std::set<std::uint64_t> zones;
    for (std::uint64_t host = 0, hosts = 2 + random.below(6); host < hosts; ++host) {
      const std::size_t nodes = 1 + random.below(6);
      const std::uint64_t zone = random.below(3);
      fleet.add_host(fmt::format("h{}", host), std::to_string(zone), nodes);
      usable += std::min(nodes, order.names.size());
      zones.insert(zone);
    }
    const Status placed = fleet.create(order);
    ASSERT_EQ(placed.ok(), usable >= order.names.size() * order.size);
    for (const topology::Group& group : fleet.topology.groups) {
      EXPECT_EQ(spread_of(group).first, order.size);
      EXPECT_TRUE(order.names.size() > 1 || spread_of(group).second == std::min(order.size, zones.size()));
    }
    EXPECT_EQ(fleet.decide().outlook.switchovers, 0U);
  }
}

// The least sum of squares of the hosts' primaries, by trying every choice.
std::size_t best_load(const std::vector<topology::Group>& groups, std::size_t next,
                      std::map<std::string, std::size_t>& counts) {
  std::size_t best = next < groups.size() ? std::numeric_limits<std::size_t>::max() : 0;
  if (next == groups.size()) {
    for (const auto& [host, count] : counts) best += count * count;
    return best;
  }
  for (const topology::Node& node : groups[next].nodes) {
    ++counts[node.host()];
    best = std::min(best, best_load(groups, next + 1, counts));
    --counts[node.host()];
  }
  return best;
}

TEST(PlacementProperties, ABalanceLeavesThePrimariesAsEvenAsTheyCanBe) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    ModelFleet fleet;
    fleet.add_hosts("aabbc", 14);
    for (const std::string& name : order_of(1 + random.below(7), 0).names) {
      fleet.create_on(name, {fmt::format("h{}", 1 + random.below(2)), fmt::format("h{}", 1 + random.below(5))});
    }
    EXPECT_EQ(fleet.run(JobKind::kBalance, balance_of(fleet)).error, "");
    for (const topology::Group& group : fleet.topology.groups) EXPECT_EQ(spread_of(group).second, 2U);
    std::map<std::string, std::size_t> reached = fleet.primaries();
    std::map<std::string, std::size_t> none;
    EXPECT_EQ(best_load({}, 0, reached),
              best_load({fleet.topology.groups.begin(), fleet.topology.groups.end()}, 0, none));
    EXPECT_EQ(balance_of(fleet).steps.size(), 0U);
  }
}

TEST(PlacementProperties, TheMenderNeverWorsensTheSpreadAndComesToRest) {
  std::size_t jobs = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    ModelFleet fleet;
    add_random_hosts(fleet, random);
    for (int i = 0; i < 4; ++i) std::ignore = fleet.create(order_of(1, 2 + random.below(2), fmt::format("g{}-", i)));
    for (int round = 0; round < 6; ++round) {
      const topology::Topology before = fleet.topology;
      fleet.down = {
          std::next(fleet.processes.begin(), static_cast<long>(random.below(fleet.processes.size())))->first.text};
      if (random.below(2) == 0) fleet.down = {fleet.sentinels[random.below(fleet.sentinels.size())].host()};
      fleet.pass(kDelay);
      jobs += fleet.mend();
      fleet.down.clear();
      fleet.mend();
      for (const topology::Group& old : before.groups) {
        const topology::Group& group = fleet.group(old.name);
        EXPECT_EQ(group.nodes.size(), old.nodes.size());
        EXPECT_GE(spread_of(group).first, spread_of(old).first);
        EXPECT_GE(spread_of(group).second, spread_of(old).second);
      }
      EXPECT_GE(fleet.topology.voters.size(), before.voters.size());
      EXPECT_EQ(fleet.topology.voters.size() % 2, 1U);
      expect_within_memory(fleet);
    }
    for (int round = 0; round < 3; ++round) {
      fleet.pass(kDelay);
      fleet.mend();
    }
    fleet.pass(kDelay);
    EXPECT_EQ(fleet.mend(), 0U);
    EXPECT_EQ(fleet.decide().outlook.switchovers, 0U);
  }
  EXPECT_GT(jobs, 60U);
}

// A group has one step under way at most, and a newcomer exactly then.
void expect_steps_match_groups(const ModelFleet& fleet) {
  std::multiset<std::string> expected;
  for (const topology::Job& job : fleet.topology.jobs) {
    for (const topology::PlacementStep& step : *job.placement) {
      if (step.state != topology::PlacementStep::State::kRunning) continue;
      EXPECT_FALSE(job.finished());
      if (step.kind == topology::PlacementStep::Kind::kReplaceNode) expected.insert(step.to.id + '>' + step.from.id);
    }
  }
  std::multiset<std::string> found;
  for (const topology::Group& group : fleet.topology.groups) {
    EXPECT_LE(group.nodes.size(), group.size() + 1);
    for (const topology::Node& node : group.nodes) {
      if (node.replaces) found.insert(node.id.text + '>' + node.replaces->text);
    }
  }
  EXPECT_EQ(found, expected);
  EXPECT_LE(found.size(), kModelPolicy.parallel_copies);
}

void meddle(ModelFleet& fleet, Random& random) {
  const auto any_of = [&](const auto& all) {
    return *std::next(all.begin(), static_cast<long>(random.below(all.size())));
  };
  const topology::Group group = any_of(fleet.topology.groups);
  const topology::Node node = any_of(group.nodes);
  const std::uint64_t roll = random.below(40);
  if (roll < 6) {
    fleet.down.contains(node.id.text) ? void(fleet.down.clear()) : void(fleet.down.insert(node.id.text));
  } else if (roll < 8) {
    std::ignore = fleet.apply(topology::RemoveNode{group.name, node.id});
  } else if (roll < 9 && fleet.topology.groups.size() > 1) {
    fleet.must(topology::DeleteGroup{group.name});
  } else if (roll < 10 && node.id != group.primary.node) {
    ModelFleet::Process blank{node};
    blank.node.id.text += '+';
    blank.node.replaces.reset();
    fleet.processes.erase(node.id);
    fleet.processes[blank.node.id] = blank;
    fleet.must(topology::RecordRun{group.name, node.member(), blank.node.member()});
  } else if (roll < 16 && !fleet.topology.jobs.empty()) {
    std::ignore =
        fleet.apply(topology::SteerJob{any_of(fleet.topology.jobs).id, topology::SteerJob::Order(random.below(3))});
  } else if (roll < 24) {
    const JobKind kind = roll < 19 ? JobKind::kRepair : roll < 21 ? JobKind::kBalance : JobKind::kHostDrain;
    topology::Job job = job_for(kind,
                                roll < 19   ? repair_of(fleet)
                                : roll < 21 ? balance_of(fleet)
                                            : drain_of(fleet, node.host()),
                                kModelPolicy);
    job.id = {fmt::format("j{}", random())};
    if (kind == JobKind::kHostDrain) job.host = node.host();
    std::ignore = fleet.apply(topology::StartPlacement{job});
  }
}

TEST(PlacementProperties, JobsEndTidilyWhateverHappensMeanwhile) {
  std::map<JobState, std::size_t> endings;
  for (std::uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    ModelFleet fleet;
    fleet.add_hosts("aabbc", 5);
    ASSERT_TRUE(fleet.create(order_of(4, 1 + random.below(3)), {.durability = topology::Durability(random.below(2))}));
    for (int turn = 0; turn < 60; ++turn) {
      meddle(fleet, random);
      random.below(2) == 0 ? fleet.advance_jobs() : fleet.let_nodes_act();
      expect_steps_match_groups(fleet);
    }
    fleet.down.clear();
    for (const topology::Job& job : topology::Table<topology::Job>(fleet.topology.jobs)) {
      std::ignore = fleet.apply(topology::SteerJob{job.id, topology::SteerJob::Order::kResume});
      if (!job.placement->empty()) ++endings[fleet.finish(job.id).state];
    }
    expect_steps_match_groups(fleet);
  }
  for (const JobState state : {JobState::kSucceeded, JobState::kFailed, JobState::kCancelled})
    EXPECT_GT(endings[state], 5U);
}

TEST(PlacementProperties, ALargeFleetIsPlannedOneJobAtATime) {
  constexpr std::size_t kGroups = 5000;
  constexpr std::size_t kHosts = 300;
  ModelFleet fleet;
  for (std::size_t host = 0; host < kHosts; ++host)
    fleet.add_host(fmt::format("h{}", host), std::to_string(host % 3), 60);
  for (std::size_t i = 0; i < kGroups; ++i) {
    topology::Group group{.name = fmt::format("g{}", i), .epoch = topology::Epoch{1}};
    for (std::size_t member = 0; member < 3; ++member) {
      ModelFleet::Process& process =
          fleet.processes.at({fmt::format("h{}:{}", (3 * i + member) % kHosts, 3 * i / kHosts + 1)});
      process.home = topology::group_id(fleet.topology.fleet, group.name, {});
      group.nodes.push_back(process.node);
      group.in_sync.push_back(process.node.member());
    }
    group.primary = group.in_sync.front();
    fleet.topology.groups.put(std::move(group));
  }
  fleet.observe();
  const Plan plan = balance_of(fleet);
  EXPECT_EQ(plan.steps.size(), topology::kMostPlacementSteps);
  EXPECT_SAYS(plan.unmet.at(0).text, "does not fit in one job");
  Layout layout = fleet.layout();
  EXPECT_TRUE(place_groups(layout, order_of(1000, 3, "new")));
}

}  // namespace
}  // namespace redoubt::clusterd::placement
