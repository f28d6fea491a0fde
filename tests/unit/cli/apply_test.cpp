#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "cli/apply/description.h"
#include "cli/apply/difference.h"
#include "cli/apply/sizes.h"

namespace redoubt::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kSettings = R"({"settings": {"maxmemory": "1073741824", "timeout": "0"}, "differences": [],
  "stored": {"maxmemory": "1073741824"}})";

json::value group_of(const std::string& name, const Lines& addresses) {
  json::array nodes;
  for (const std::string& address : addresses) {
    nodes.push_back(
        json::object{{"address", address}, {"priority", 100}, {"maintenance", false}, {"state", "up"}, {"keys", 0}});
  }
  return json::object{{"name", name},       {"primary", addresses[0]}, {"quorum", 2},
                      {"cluster", nullptr}, {"nodes", nodes},          {"min_in_sync", addresses.size() > 2 ? 2 : 1}};
}

// Three sentinels, and group g with the primary a:1 and a replica b:1 whose priority is 0.
PresentFleet small_fleet() {
  PresentFleet fleet;
  fleet.topology = json::parse(R"({"clusters": [], "groups": [], "sentinels": [{"address": "s:1", "state": "up"},
    {"address": "s:2", "state": "down"}, {"address": "s:3", "state": "up"}]})");
  fleet.topology.at("groups").as_array().push_back(group_of("g", {"a:1", "b:1"}));
  fleet.topology.at_pointer("/groups/0/nodes/1/priority") = 0;
  fleet.settings["g"] = json::parse(kSettings);
  return fleet;
}

PresentFleet with_three_nodes() {
  PresentFleet fleet = small_fleet();
  fleet.topology.at_pointer("/groups/0") = group_of("g", {"a:1", "b:1", "c:1"});
  return fleet;
}

Result<Steps> steps_for(const std::string& yaml, const PresentFleet& present, bool prune = false) {
  return plan_steps(TRY(name_shards(TRY(parse_fleet_file(yaml, "f")), present)), present, nullptr, prune);
}

Lines plan_for(const PresentFleet& present, const std::string& yaml, bool prune = false) {
  const Result<Steps> steps = steps_for(yaml, present, prune);
  if (!steps) return {steps.error().message};
  Lines lines;
  for (const Step& step : *steps) {
    lines.push_back(step.description);
    lines.insert(lines.end(), step.notes.begin(), step.notes.end());
  }
  return lines;
}

Lines plan(const std::string& yaml, bool prune = false) { return plan_for(small_fleet(), yaml, prune); }

TEST(Apply, FindsNothingToDoHoweverTheSameFleetIsSpelt) {
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1]}]"), Lines{});
  EXPECT_EQ(plan("\xef\xbb\xbf---\r\nGroups:\r\n\r\n- Name: 'g'\r\n  Nodes: ['b:1', \"a:1\"]\r\n  quorum: '2'\r\n"
                 "  settings: {MaxMemory: 1GB}\r\n---\r\n"),
            Lines{});
}

TEST(Apply, ChangesOnlyWhatTheFileSaysOfBackups) {
  const auto with = [](const std::string& backup) {
    return "groups: [{name: g, nodes: [a:1, b:1], backup: " + backup + "}]";
  };
  EXPECT_EQ(plan(with("null")), Lines{});
  EXPECT_EQ(plan(with("on")), Lines{"+ backups of group g"});
  EXPECT_EQ(plan(with("{every-ms: 500}")), Lines{"+ backups of group g: every_ms 500"});
  EXPECT_EQ(plan(with("{every_ms: 6h}")), Lines{"f:1: every_ms must be a whole number from 100 to 3155695200000"});
  EXPECT_EQ(plan(with("{to: x}")), Lines{"f:1: unknown key 'to'; the keys here are every_ms, keep_ms and continuous"});

  PresentFleet fleet = small_fleet();
  fleet.topology.at_pointer("/groups/0").as_object()["backup"] = {
      {"every_ms", 500}, {"keep_ms", 900}, {"continuous", true}};
  EXPECT_EQ(plan_for(fleet, with("{every_ms: 500}")), Lines{});
  EXPECT_EQ(plan_for(fleet, with("{keep_ms: 800}")),
            (Lines{"~ backups of group g: keep_ms 900 -> 800", "Older backups are then deleted."}));
  EXPECT_EQ(plan_for(fleet, with("off")),
            (Lines{"- backups of group g", "Those that were taken stay at the destination."}));
  EXPECT_EQ(
      plan_for(fleet, "{groups: [{name: g, nodes: [a:1, b:1]}], clusters: [{name: c, groups: [g], backup: off}]}"),
      (Lines{"+ cluster c of 1 groups", "- backups of cluster c", "Those that were taken stay at the destination."}));
  EXPECT_EQ(plan("{groups: [{name: g, nodes: [a:1, b:1], backup: on}], clusters: [{name: c, groups: [g]}]}"),
            Lines{"group g is in cluster c, so give backup to the cluster"});
}

TEST(Apply, RefusesASourceThatItCouldNotKeep) {
  const auto with = [](std::string_view source) {
    return plan("groups: [{name: n, nodes: [c:1], source: " + std::string(source) + "}]");
  };
  const Lines unclear{"f:1: a source needs either an address, or sentinels and perhaps a name"};
  for (const char* source : {"{}", "{name: m}", "{sentinels: []}", "{address: x:1, sentinels: [y:1]}"}) {
    EXPECT_EQ(with(source), unclear) << source;
  }
  EXPECT_EQ(with("{address: x:1, users: some}"), Lines{"f:1: users must be all, missing or none"});
  EXPECT_EQ(with("{address: x:1, password: p}"),
            Lines{"f:1: a source's login does not belong in the file: set the REDOUBT_SOURCE_* variables"});
  EXPECT_EQ(with("{sentinels: [s:1]}"),
            Lines{"group n: its source's sentinels are this fleet's own; `redoubt import` replaces a stock group"});
  EXPECT_EQ(plan("{groups: [{name: n, nodes: [c:1], source: {address: x:1}}], clusters: [{name: c, groups: [n]}]}"),
            Lines{"group n is in cluster c, so give the source to the cluster"});
}

TEST(Apply, ChangesASourceOnlyWhileTheGroupPlainlyFollows) {
  const std::string file = "groups: [{name: g, nodes: [a:1, b:1], source: {sentinels: [y:1], name: other}}]";
  PresentFleet fleet = small_fleet();
  EXPECT_EQ(plan_for(fleet, file), Lines{});
  json::object& group = fleet.topology.at_pointer("/groups/0").as_object();
  group["source"] = "x:1";
  group["following"] = json::parse(R"({"state": "down", "sentinels": ["y:1"], "name": "g", "replaces": null,
    "users": "none", "leave_behind": true})");
  const Steps steps = steps_for(file, fleet).take();
  ASSERT_EQ(steps.size(), 1U);
  EXPECT_EQ(steps[0].request.body, json::parse(R"({"source": {"sentinels": ["y:1"], "name": "other", "users": "none",
    "leave_behind": true}})"));
  for (const char* state : {"cutting_over", "handing_back", "held"}) {
    group["following"].at("state") = state;
    EXPECT_EQ(plan_for(fleet, file), Lines{}) << state;
  }
}

TEST(Apply, AddsThenSwitchesOverThenRemoves) {
  EXPECT_EQ(plan("groups: [{name: g, quorum: 3, nodes: [b:1, c:1], settings: {maxmemory: 2gb}}]"),
            (Lines{"~ settings of group g: maxmemory \"1073741824\" -> \"2gb\"", "+ node c:1 in group g",
                   "~ group g: quorum 2 -> 3", "~ group g: switch over to c:1", "- node a:1 from group g"}));
  EXPECT_EQ(plan("groups: [{name: g, nodes: [b:1]}]"), Lines{"group g: none of its nodes may be the primary"});
}

TEST(Apply, SwitchesOverToTheNodeWithTheBestPriority) {
  const Lines steps = plan("groups: [{name: g, nodes: [c:1, {address: d:1, priority: 5}]}]");
  EXPECT_EQ(std::ranges::count(steps, "~ group g: switch over to d:1"), 1);
}

TEST(Apply, StoresASettingThatTheNodesHaveOnlyByChanceAndRemovesOneThatIsNull) {
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1], settings: {timeout: 0, maxmemory: null, hz: null}}]"),
            Lines{"~ settings of group g: maxmemory \"1073741824\" is removed, timeout \"0\" is set on every node"});
}

TEST(Apply, DeletesOnlyWhenPruning) {
  EXPECT_EQ(plan("groups: []"), Lines{});
  EXPECT_EQ(plan("groups: []", true), Lines{"- group g"});
  EXPECT_EQ(plan("# nothing\n", true), Lines{"f: expected one YAML document, with groups and clusters"});
}

TEST(Apply, RefusesAGroupSettingThatCannotHoldBeforeAnyStep) {
  const auto plan_with = [](const std::string& setting) {
    return plan("groups: [{name: new, nodes: [c:1]}, {name: g, nodes: [a:1, b:1], " + setting + "}]");
  };
  EXPECT_EQ(plan_with("quorum: 0"), Lines{"f:1: quorum must be from 1 to 1000"});
  EXPECT_EQ(plan_with("quorum: 4"), Lines{"group g: quorum must be from 1 to the number of sentinels, 3"});
  EXPECT_EQ(plan_with("min_in_sync: 3"), Lines{"group g: min_in_sync must be from 1 to the number of nodes, 2"});
}

// The description and the request of each step for a sync group with adaptive detection and leased reads.
Lines plan_adaptive(const std::string& settings) {
  PresentFleet fleet = small_fleet();
  fleet.topology.at("groups").at(0).as_object().insert(
      {{"durability", "sync"}, {"detection", "adaptive"}, {"down_after_ms", 1000}, {"reads", "leased"}});
  const auto steps = steps_for("groups: [{name: g, nodes: [a:1, b:1], " + settings + "}]", fleet);
  if (!steps) return {steps.error().message};
  Lines lines;
  for (const Step& step : *steps) lines.insert(lines.end(), {step.description, json::serialize(step.request.body)});
  return lines;
}

TEST(Apply, KeepsTheDetectionThatTheFileGivesOrLeavesAlone) {
  EXPECT_EQ(plan_adaptive("durability: sync, detection: adaptive, down_after_ms: 1000, reads: leased"), Lines{});
  EXPECT_EQ(plan_adaptive("durability: sync, quorum: 3"), (Lines{"~ group g: quorum 2 -> 3", R"({"quorum":3})"}));
  EXPECT_EQ(plan_adaptive("detection: adaptive, down_after_ms: 500"),
            (Lines{"~ group g: down_after_ms 1000 -> 500", R"({"down_after_ms":500,"detection":"adaptive"})"}));
  EXPECT_EQ(plan_adaptive("durability: async, detection: adaptive"),
            (Lines{"~ group g: durability sync -> async, reads leased -> confirmed (in an async group, a wrong "
                   "suspicion can lose writes)",
                   R"({"durability":"async","reads":"confirmed","detection":"adaptive"})"}));
}

TEST(Apply, ShowsTheSettingsThatFollowFromOthers) {
  EXPECT_EQ(plan_adaptive("down_after_ms: 1000"),
            (Lines{"~ group g: detection adaptive -> fixed", R"({"detection":"fixed"})"}));
  EXPECT_EQ(plan_adaptive("durability: async").front(),
            "~ group g: durability sync -> async, detection adaptive -> fixed, reads leased -> confirmed");
  EXPECT_EQ(plan_adaptive("reads: leased, durability: async"),
            Lines{"group g: leased reads are for sync groups: the reads of an async group never wait"});
}

TEST(Apply, SendsNoDetectionToADaemonThatKnowsNone) {
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1], down_after_ms: 500}]"), Lines{"~ group g: down_after_ms 500"});
}

TEST(Apply, NamesTheLineAndCauseOfAFault) {
  EXPECT_EQ(plan("groups:\n- name: g\n  nodes: [a:1, a:1]"), Lines{"f:3: node a:1 is listed twice"});
  EXPECT_EQ(plan("groups:\n- name: g\n  quorum: two"), Lines{"f:3: quorum must be a whole number"});
  EXPECT_EQ(plan("groups:\n- name: g\n  name: h"), Lines{"f:3: 'name' is given twice"});
  EXPECT_EQ(plan("group: []"), Lines{"f:1: unknown key 'group'; the keys here are groups, clusters, hosts, sentinels, "
                                     "and any that begins with x-"});
  EXPECT_EQ(plan("groups: &loop [*loop]"), Lines{"f:1: a group must be lines like `name: value`"});
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1], settings: {maxmemry: 1}}]"),
            Lines{"group g: its nodes have no setting maxmemry"});
  EXPECT_EQ(plan("clusters: [{name: c, groups: [x]}]"),
            Lines{"cluster c names group x, which the file does not describe"});
}

TEST(Apply, RefusesCountsThatAreMissingDoubledOrOutOfRange) {
  EXPECT_EQ(plan("groups: [{name: g, size: 2, nodes: [a:1]}]"),
            Lines{"f:1: a group needs a name, and either nodes or a size"});
  EXPECT_EQ(plan("groups: [{name: g, size: 0}]"), Lines{"f:1: size must be a whole number from 1 to 64"});
  EXPECT_EQ(plan("clusters: [{name: c, groups: [g], size: 3}]"),
            Lines{"f:1: a cluster that lists its groups takes no size: give it to each group"});
  EXPECT_EQ(plan("sentinels: []"), Lines{"f:1: a fleet needs at least one sentinel"});
}

TEST(Apply, MergesMapsAsYamlDoes) {
  const std::string anchors = "x-a: &a {quorum: 3, size: 2}\nx-b: &b {<<: *a, quorum: 1}\n";
  EXPECT_EQ(plan(anchors + "groups: [{name: g, <<: *b}]"), Lines{"~ group g: quorum 2 -> 1"});
  EXPECT_EQ(plan(anchors + "groups: [{name: g, <<: [*a, *b]}]"), Lines{"~ group g: quorum 2 -> 3"});
  EXPECT_EQ(plan(anchors + "groups: [{Quorum: 2, <<: *a, name: g}]"), Lines{});
  EXPECT_EQ(plan("groups: [{name: g, <<: 1}]"), Lines{"f:1: what << merges must be lines like `name: value`"});
  EXPECT_EQ(plan("groups: [&g {name: g, <<: *g}]"), Lines{"f:1: << merges itself, or over 64 maps"});
}

TEST(Apply, ShowsKeepsOrRefusesTheMinInSyncOfASmallerGroup) {
  PresentFleet fleet = with_three_nodes();
  EXPECT_EQ(plan_for(fleet, "groups: [{name: g, nodes: [a:1, b:1]}]"),
            (Lines{"- node c:1 from group g",
                   "min_in_sync 2 -> 1, the default for a group of 2: one node alone may then hold a write."}));
  EXPECT_EQ(plan_for(fleet, "groups: [{name: g, min_in_sync: 2, nodes: [a:1, b:1]}]"),
            (Lines{"~ group g: min_in_sync 2", "- node c:1 from group g"}));
  fleet.topology.at_pointer("/groups/0").as_object()["defaults"] = json::array{"quorum"};
  EXPECT_EQ(plan_for(fleet, "groups: [{name: g, nodes: [a:1]}]"),
            Lines{"group g: min_in_sync must be from 1 to the number of nodes, 1"});
}

TEST(Apply, NeverRaisesMinInSyncAboveTheNodesThatAreInSync) {
  PresentFleet fleet = small_fleet();
  fleet.topology.at_pointer("/groups/0/nodes/1/state") = "down";
  EXPECT_EQ(plan_for(fleet, "groups: [{name: g, nodes: [a:1, c:1]}]"),
            (Lines{"- node b:1 from group g", "+ node c:1 in group g"}));
  fleet.topology.at_pointer("/groups/0") = group_of("g", {"a:1"});
  const Steps steps = steps_for("groups: [{name: g, nodes: [a:1, b:1, c:1]}]", fleet).take();
  EXPECT_FALSE(steps.at(0).after);
  EXPECT_EQ(steps.at(1).after.value().nodes, (Lines{"a:1", "b:1"}));
}

TEST(Apply, WaitsForNoNodeThatIsDownAndKeepsTheLastLiveReplica) {
  PresentFleet fleet = with_three_nodes();
  fleet.topology.at_pointer("/groups/0/nodes/1/state") = "down";
  EXPECT_EQ(steps_for("groups: [{name: g, nodes: [a:1, b:1, d:1]}]", fleet)->back().after.value().nodes,
            (Lines{"a:1", "d:1"}));
  EXPECT_EQ(plan_for(fleet, "groups: [{name: g, nodes: [a:1, b:1]}]"),
            Lines{"group g: b:1 is down, so too few nodes would be left if c:1 went"});
}

TEST(Apply, ReplacesTheSentinelThatIsDownFirst) {
  EXPECT_EQ(plan("sentinels: [s:3, s:4, s:5]"), (Lines{"~ sentinel s:2 -> s:4", "~ sentinel s:1 -> s:5"}));
  EXPECT_EQ(plan("sentinels: [s:1, s:2]"), Lines{"only 1 of the file's 2 sentinels are up, which is no majority"});
  EXPECT_EQ(plan("sentinels: [s:1]"),
            (Lines{"- sentinel s:2", "The majority, and so the default quorum, 2 -> 1.", "- sentinel s:3"}));
}

// Cluster c of the groups c-2, c-9 and c-10, of which the last has no slots.
PresentFleet with_cluster() {
  PresentFleet fleet = small_fleet();
  for (const std::string name : {"c-10", "c-2", "c-9"}) {
    json::value& group = fleet.topology.at("groups").as_array().emplace_back(group_of(name, {name + ":1"}));
    group.at("cluster") = "c";
    group.at_pointer("/nodes/0").as_object()["announces"] = true;
  }
  fleet.topology.at("clusters") = json::parse(
      R"([{"name": "c", "groups": ["c-10", "c-2", "c-9"], "slots": [{"group": "c-2"}, {"group": "c-9"}]}])");
  return fleet;
}

TEST(Apply, DrainsTheLastShardsAndFillsGapsInTheirNumbers) {
  EXPECT_EQ(
      plan_for(with_cluster(), "clusters: [{name: c, shards: 2}]"),
      (Lines{"- group c-10 from cluster c, after moving its slots", "The empty group stays until --prune is given."}));
  const FleetFile grown =
      name_shards(parse_fleet_file("clusters: [{name: c, shards: 5}]", "f").take(), with_cluster()).take();
  EXPECT_EQ(grown.clusters[0].groups, (Lines{"c-2", "c-9", "c-10", "c-1", "c-3"}));
  EXPECT_EQ(grown.groups.back().size, 1U);
}

TEST(Apply, WaitsForTheDrainThatAnEarlierRunBegan) {
  PresentFleet fleet = with_cluster();
  fleet.jobs.push_back(json::parse(
      R"({"id": "7", "kind": "drain", "state": "running", "cluster": "c", "group": "c-10", "summary": "Drain"})"));
  EXPECT_EQ(plan_for(fleet, "clusters: [{name: c, shards: 2}]"), Lines{"~ wait for job 7: Drain"});
  fleet.jobs[0].at("state") = "paused";
  EXPECT_EQ(plan_for(fleet, "clusters: [{name: c, shards: 2}]"),
            Lines{"job 7 is paused and in the way: resume it, or cancel it"});
}

TEST(Export, DescribesAFleetSoThatApplyingItChangesNothing) {
  const PresentFleet fleet = with_cluster();
  for (const Naming naming : {Naming::kAuto, Naming::kSizes, Naming::kAddresses}) {
    const FleetFile file = describe_fleet(fleet, naming);
    EXPECT_EQ(plan_for(fleet, write_fleet_file(file), /*prune=*/true), Lines{});
    EXPECT_EQ(file.groups[0].size, naming == Naming::kSizes ? 2U : 0U);
    EXPECT_EQ(file.clusters[0].shards, naming == Naming::kAddresses ? 0U : 3U);
  }
}

}  // namespace
}  // namespace redoubt::cli
