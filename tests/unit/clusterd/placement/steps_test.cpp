// The preconditions of common/topology/placement_changes.h.
#include "clusterd/placement/step_rules.h"
#include "tests/unit/clusterd/placement/model_fleet.h"

namespace redoubt::clusterd::placement {
namespace {

using topology::EndPlacementStep;
using topology::SteerJob;

// Group g on h1, h2 and h3, and a job that is replacing its live node on h3 with h4:1.
class Replacement : public testing::Test {
 protected:
  void begin(topology::GroupSettings settings = {}, const std::vector<std::string>& hosts = {"h1", "h2", "h3"}) {
    for (const char* host : {"h1", "h2", "h3", "h4"}) fleet.add_host(host, "", 1);
    fleet.create_on("g", hosts, std::move(settings));
    Layout layout = fleet.layout();
    planned = job_for(topology::JobKind::kHostDrain,
                      plan_host_drain(layout, *layout.find_host("h3"), Initiative::kAsked), kModelPolicy);
    planned.host = "h3";
    id = fleet.start(planned);
    fleet.advance_jobs();
  }
  const topology::Group& group() const { return fleet.group("g"); }
  const topology::Job& job() const { return *fleet.topology.jobs.find(id); }
  EndPlacementStep success() const { return {id, 0, "", group().epoch, group().revision}; }
  std::string refusal_of(const topology::Change& change) {
    const topology::Verdict verdict = fleet.apply(change);
    return verdict ? "" : verdict.error().reason;
  }
  std::string members() const {
    std::string text;
    for (const topology::Node& node : group().nodes)
      text += (text.empty() ? "" : " ") + node.host() + (node.replaces ? "*" : "");
    return text;
  }

  ModelFleet fleet;
  topology::Job planned;
  topology::JobId id;
};

TEST_F(Replacement, RemovesTheOldNodeOnlyOnceTheNewOneIsInSync) {
  begin();
  EXPECT_EQ(members(), "h1 h2 h3 h4*");
  EXPECT_EQ(refusal_of(success()), "h4:1 is not in sync");
  fleet.let_nodes_act();
  EXPECT_EQ(refusal_of(success()), "");
  EXPECT_EQ(members(), "h1 h2 h4");
  std::vector<std::string> told;
  for (const topology::Event& event : fleet.topology.history) {
    if (event.job == id) told.push_back(event.message);
  }
  EXPECT_EQ(told, (std::vector<std::string>{"Job 1 (Drain host h3) started.", "h4:1 joined group g, to replace h3:1.",
                                            "h3:1 left group g, and h4:1 has its place.",
                                            "Job 1 (Drain host h3) succeeded."}));
}

TEST_F(Replacement, ASightingFromBeforeAFailoverOrARestartDoesNotCount) {
  begin({.durability = topology::Durability::kAsync});
  const EndPlacementStep before = success();
  fleet.must(topology::Promote{"g", group().epoch, group().nodes[1].member()});
  EXPECT_EQ(refusal_of(before), "group 'g' is in epoch 2, not 1");
  fleet.must(topology::RecordRun{"g", group().primary, {group().primary.node, {"next run"}}});
  EXPECT_EQ(refusal_of(success()), "the primary of 'g' has restarted");
}

TEST_F(Replacement, KeepsANodeThatWritesNeed) {
  begin({.min_in_sync = 3});
  fleet.down = {"h2"};
  fleet.let_nodes_act();
  EXPECT_EQ(refusal_of(success()), "writes would stop without h3:1");
}

TEST_F(Replacement, TheNewcomerDoesNotRaiseWhatAWriteNeeds) {
  begin({}, {"h1", "h3"});
  EXPECT_EQ(group().min_in_sync(), 1U);
  EXPECT_NE(refusal_of(topology::ConfigureGroup{.group = "g", .min_in_sync = 3}), "");
}

TEST_F(Replacement, ASecondDaemonChangesNothing) {
  begin();
  EXPECT_EQ(refusal_of(topology::BeginPlacementStep{id, 0, fleet.processes.at({"h4:1"}).node}), "that step has begun");
  planned.id = {"2"};
  planned.kind = topology::JobKind::kBalance;
  planned.host.reset();
  EXPECT_EQ(refusal_of(topology::StartPlacement{planned}), "job 1 is in the way: wait for it, or cancel it");
}

TEST_F(Replacement, ACancelTakesTheNewcomerOutAndUndrainsTheHost) {
  begin();
  fleet.must(SteerJob{id, SteerJob::Order::kCancel});
  EXPECT_EQ(members(), "h1 h2 h3");
  EXPECT_EQ(job().state, topology::JobState::kCancelled);
  EXPECT_FALSE(fleet.topology.mark_of("h3").drained);
}

TEST_F(Replacement, ACancelKeepsANewcomerThatMayBeTheLastCopy) {
  begin();
  fleet.let_nodes_act();
  fleet.must(SteerJob{id, SteerJob::Order::kCancel});
  EXPECT_EQ(members(), "h1 h2 h3 h4");
}

TEST_F(Replacement, EndsWhenAnOperatorRemovesTheOldNode) {
  begin();
  fleet.must(topology::RemoveNode{"g", {"h3:1"}});
  EXPECT_EQ(members(), "h1 h2 h4");
  EXPECT_EQ(job().state, topology::JobState::kSucceeded);
}

TEST_F(Replacement, FailsWhenAnOperatorRemovesTheNewcomer) {
  begin();
  fleet.must(topology::RemoveNode{"g", {"h4:1"}});
  EXPECT_EQ(job().error,
            "The step \"Replace h3:1 with h4:1 in group g\" failed: the new node was removed from the group.");
}

TEST_F(Replacement, FailsIfTheNewcomerCannotHoldTheData) {
  begin();
  fleet.observations.nodes.at({"h4:1"}).status->fault = "it has too few databases";
  const Action action = next_action(fleet.state(), job(), 0, {});
  EXPECT_EQ(action.trouble, "the new node cannot hold the data: it has too few databases");
  fleet.must(action.change.value());
  EXPECT_EQ(members(), "h1 h2 h3");
}

}  // namespace
}  // namespace redoubt::clusterd::placement
