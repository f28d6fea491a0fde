#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "cli/apply/difference.h"

namespace redoubt::cli {
namespace {

using Lines = std::vector<std::string>;

constexpr std::string_view kTopology =
    R"({"sentinels": [{}, {}, {}], "clusters": [],
  "groups": [{"name": "g", "primary": "a:1", "quorum": 2, "nodes": [
  {"address": "a:1", "priority": 100, "maintenance": false}, {"address": "b:1", "priority": 0, "maintenance": false}]}]})";
constexpr std::string_view kSettings = R"({"settings": {"maxmemory": "1073741824", "timeout": "0"}, "differences": [],
  "stored": {"maxmemory": "1073741824"}})";

Lines plan(const std::string& yaml, bool prune = false) {
  const Result<FleetFile> file = parse_fleet_file(yaml, "f");
  if (!file) return {file.error().message};
  const auto steps = plan_steps(*file, {json::parse(kTopology), {{"g", json::parse(kSettings)}}}, prune);
  if (!steps) return {steps.error().message};
  Lines lines;
  for (const Step& step : *steps) lines.push_back(step.description);
  return lines;
}

TEST(Apply, FindsNothingToDoHoweverTheSameFleetIsSpelt) {
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1]}]"), Lines{});
  EXPECT_EQ(plan("\xef\xbb\xbf---\r\nGroups:\r\n\r\n- Name: 'g'\r\n  Nodes: ['b:1', \"a:1\"]\r\n  quorum: '2'\r\n"
                 "  settings: {MaxMemory: 1GB}\r\n---\r\n"),
            Lines{});
}

TEST(Apply, AddsThenSwitchesOverThenRemoves) {
  EXPECT_EQ(plan("groups: [{name: g, quorum: 3, nodes: [b:1, c:1], settings: {maxmemory: 2gb}}]"),
            (Lines{"~ settings of group g: maxmemory \"2gb\"", "+ node c:1 in group g", "~ group g: quorum 2 -> 3",
                   "~ group g: switch over to c:1", "- node a:1 from group g"}));
  EXPECT_EQ(plan("groups: [{name: g, nodes: [b:1]}]"), Lines{"group g: none of its nodes may be the primary"});
}

TEST(Apply, SwitchesOverToTheNodeWithTheBestPriority) {
  const Lines steps = plan("groups: [{name: g, nodes: [c:1, {address: d:1, priority: 5}]}]");
  EXPECT_EQ(std::ranges::count(steps, "~ group g: switch over to d:1"), 1);
}

TEST(Apply, StoresASettingThatTheNodesHaveOnlyByChanceAndRemovesOneThatIsNull) {
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1], settings: {timeout: 0, maxmemory: null, hz: null}}]"),
            Lines{"~ settings of group g: maxmemory is removed, timeout \"0\""});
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
  json::value topology = json::parse(kTopology);
  topology.at("groups").at(0).as_object().insert(
      {{"durability", "sync"}, {"detection", "adaptive"}, {"down_after_ms", 1000}, {"reads", "leased"}});
  const FleetFile file = parse_fleet_file("groups: [{name: g, nodes: [a:1, b:1], " + settings + "}]", "f").take();
  const auto steps = plan_steps(file, {topology}, false);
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
  EXPECT_EQ(plan("group: []"), Lines{"f:1: unknown key 'group'; the keys here are groups and clusters"});
  EXPECT_EQ(plan("groups: &loop [*loop]"), Lines{"f:1: a group must be lines like `name: value`"});
  EXPECT_EQ(plan("groups: [{name: g, nodes: [a:1, b:1], settings: {maxmemry: 1}}]"),
            Lines{"group g: its nodes have no setting maxmemry"});
  EXPECT_EQ(plan("clusters: [{name: c, groups: [x]}]"),
            Lines{"cluster c names group x, which the file does not describe"});
}

}  // namespace
}  // namespace redoubt::cli
