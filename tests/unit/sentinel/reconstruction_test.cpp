#include "sentinel/core/reconstruction.h"

#include <gtest/gtest.h>

#include "common/topology/handoffs.h"

namespace redoubt::sentinel {
namespace {

Node node(const std::string& name) { return {{name}, {name + "-run"}, {name, 1}}; }

// A cluster of two groups, in which "a" has every slot.
class Recovery : public testing::Test {
 protected:
  Recovery() {
    now.voters = {{{"s"}}};
    change(CreateGroup{"a", {node("a1"), node("a2")}});
    change(CreateGroup{"b", {node("b1")}});
    change(CreateCluster{"c", {{"a", SlotSet::all()}, {"b"}}});
    old = now;
  }

  void change(const Change& change) { now = topology::apply(now, change, {}).take(); }

  void move(const std::string& slots, const std::string& target = "b") {
    const JobId job{slots};
    change(StartJob{{.id = job, .cluster = "c", .steps = {{SlotSet::parse(slots).take(), "a", target}}}});
    change(BeginMove{job});
    change(CommitMove{now.moves.front().id});
  }

  static ReportedView from(const Topology& topology, const std::string& name) {
    return {{name, 1}, {.node = {name}}, view_for(topology, topology.group_of({name}))};
  }

  Result<Topology, Refusal> recovered(const std::vector<ReportedView>& reported_views) const {
    Draft draft{old, {}};
    TRY(reconstruct(draft, reported_views, {}));
    for (const ReportedView& each : reported_views) {
      EXPECT_FALSE(goes_back(*each.view, view_for(draft, draft.group_of(each.status.node))));
    }
    return static_cast<const Topology&>(draft);
  }

  Topology now;
  Topology old;
};

TEST_F(Recovery, TakesSettingsAndLossesFromTheNewestView) {
  const Topology earlier = now;
  change(ConfigureNode{"a", {"a2"}, 5});
  now.groups.edit("a")->node_settings = {{"maxmemory", "1gb"}};
  now.groups.edit("a")->losses = {{.epoch = Epoch{1}, .what = "some writes"}};
  now.clusters.edit("c")->node_settings = {{"appendonly", "yes"}};
  const Topology result = recovered({from(earlier, "a1"), from(now, "a2")}).take();
  EXPECT_EQ(result.groups.find("a")->node_settings, now.groups.find("a")->node_settings);
  EXPECT_EQ(result.groups.find("a")->losses, now.groups.find("a")->losses);
  EXPECT_EQ(result.clusters, now.clusters);
}

TEST_F(Recovery, ASourceThatMissedItsHandoffIsShownIt) {
  move("0-99");
  EXPECT_EQ(recovered({from(old, "a1"), from(now, "b1")})->clusters, now.clusters);
}

TEST_F(Recovery, RefusesWhenTwoHistoriesGiveASlotToDifferentGroups) {
  move("0-99");
  const ReportedView target = from(now, "b1");
  now = old;
  now.version = Version{kRecoveryLeap};
  // The nodes of "b" refuse this history, so it takes part in none of its moves.
  change(CreateGroup{"d", {node("d1")}});
  change(AddShard{"c", "d"});
  move("100-199", "d");
  move("200-299", "d");
  old = now;
  EXPECT_FALSE(recovered({from(now, "a1"), target}));
}

TEST_F(Recovery, FindsThatAClusterWasDissolved) {
  change(DeleteCluster{"c", true});
  const Topology result = recovered({from(now, "a1")}).take();
  EXPECT_TRUE(result.clusters.empty());
  EXPECT_EQ(result.groups.find("b")->cluster, "");
}

TEST_F(Recovery, EndsJobsWhoseStepsMayBeDone) {
  change(StartJob{{.id = {"job"}, .cluster = "c", .steps = {{SlotSet::range(0, 9), "a", "b"}}}});
  old = now;
  change(BeginMove{{"job"}});
  change(CommitMove{now.moves.front().id});
  EXPECT_EQ(recovered({from(now, "b1")})->jobs.front().state, JobState::kFailed);
}

TEST_F(Recovery, ANodeGivesUpSlotsOnlyForANewerHandoff) {
  move("0-99");
  const NodeView held = *from(now, "b1").view;
  old.version = Version{kRecoveryLeap};
  EXPECT_TRUE(goes_back(held, *from(old, "b1").view));
  change(StartJob{{.id = {"back"}, .cluster = "c", .steps = {{SlotSet::range(0, 99), "b", "a"}}}});
  change(BeginMove{{"back"}});
  change(CommitMove{now.moves.front().id});
  EXPECT_FALSE(goes_back(held, *from(now, "b1").view));
}

TEST_F(Recovery, TheFormatIsRaisedOnlyForEveryVoterAndThenBarsOlderSentinels) {
  now.format = kFirstFormat;
  const AddVoter older{{{"t"}, {"t", 1}}, kFirstFormat};
  EXPECT_TRUE(topology::apply(now, older, {}));
  EXPECT_FALSE(topology::apply(now, RaiseFormat{}, {}));
  change(RaiseFormat{{{"s"}}});
  EXPECT_TRUE(now.is_upgraded());
  EXPECT_EQ(now.groups.find("a")->handoff, now.version);
  EXPECT_FALSE(topology::apply(now, older, {}));
}

}  // namespace
}  // namespace redoubt::sentinel
