#include "sentinel/promotion/fitness.h"

#include <gtest/gtest.h>

#include "common/topology/change.h"
#include "sentinel/nodes/doubt.h"

namespace redoubt::sentinel {
namespace {

// Node 0 is the primary. All three are recorded, answer, and hear each other.
class Fitness : public testing::Test {
 protected:
  void SetUp() override {
    for (const std::uint16_t port : {0, 1, 2}) {
      const Node& node = group.nodes.emplace_back(Node{{std::to_string(port)}, {"run"}, {"host", port}});
      group.in_sync.push_back(node.member());
      observations.push_back(
          {control::NodeStatus{.node = node.id,
                               .run = node.run,
                               .epoch = group.epoch,
                               .role = port == 0 ? control::NodeRole::kPrimary : control::NodeRole::kReplica,
                               .has_copy = true,
                               .followed = true,
                               .hears = {{"0"}, {"1"}, {"2"}}}});
      std::erase(status(port).hears, node.id);
    }
    group.primary = group.in_sync[0];
  }
  control::NodeStatus& status(std::size_t index) { return *observations[index].status; }
  void misses(std::size_t observer, std::size_t other) {
    std::erase(status(observer).hears, group.nodes[other].id);
    status(observer).misses.push_back({group.nodes[other].id});
  }
  void cut(std::size_t one, std::size_t other) {
    misses(one, other);
    misses(other, one);
  }
  std::string replacement() {
    const std::optional<Unfitness> unfitness = unfitness_of(group, status(0));
    if (!unfitness) return "no need";
    const std::optional<Choice> choice = choose_replacement(group, observations, *unfitness);
    return choice ? choice->promote->candidate.node.text + ": " + choice->explanation.cause : "nobody";
  }

  Group group{.name = "g", .epoch = Epoch{1}, .settings = {.detection = Detection::kAdaptive}};
  std::vector<NodeObservation> observations;
};

TEST_F(Fitness, ACutOffPrimaryGivesWayToAReplicaThatReachesEnoughNodes) {
  cut(0, 1);
  EXPECT_EQ(replacement(), "no need");
  cut(0, 2);
  EXPECT_EQ(replacement(), "1: could not reach its replicas");
  status(1).busy = true;
  EXPECT_EQ(replacement(), "2: could not reach its replicas");
  cut(1, 2);
  EXPECT_EQ(replacement(), "nobody");
}

TEST_F(Fitness, APrimaryThatCouldAddAnotherHolderGetsTheTimeForThat) {
  group.in_sync.pop_back();
  cut(0, 1);
  EXPECT_EQ(replacement(), "no need");
  status(0).asks_drop = DropInSync{.node = {"1"}};
  EXPECT_EQ(replacement(), "1: could not reach its replicas");
}

TEST_F(Fitness, ReplicasThatWereOnlyStalledReplaceNobody) {
  misses(0, 1);
  misses(0, 2);
  EXPECT_EQ(replacement(), "nobody");
}

TEST_F(Fitness, AFixedGroupWaitsUntilThePrimaryAsksToDropItsLastHolder) {
  group.settings.detection = Detection::kFixed;
  cut(0, 1);
  cut(0, 2);
  status(0).asks_drop = DropInSync{.node = {"1"}};
  EXPECT_EQ(replacement(), "no need");
  group.in_sync.erase(group.in_sync.begin() + 1);
  status(0).asks_drop = DropInSync{.node = {"2"}};
  EXPECT_EQ(replacement(), "2: could not reach its replicas");
}

TEST_F(Fitness, ABadDiskIsNeverTradedForAnother) {
  status(0).disk_failing = true;
  status(1).disk_hung = true;
  EXPECT_EQ(replacement(), "2: could not write to its disk");
  status(2).overfull = true;
  EXPECT_EQ(replacement(), "nobody");
  group.settings.maintenance = true;
  EXPECT_EQ(replacement(), "no need");
}

TEST_F(Fitness, ALateHandoverForABadDiskLeavesTheNextPrimaryAlone) {
  Topology fleet;
  fleet.groups.put(group);
  BeginSwitchover handover{.group = "g", .to = {"1"}, .cause = "could not write to its disk", .epoch = group.epoch};
  fleet = topology::apply(fleet, handover, {}).take();
  fleet = topology::apply(fleet, CompleteSwitchover{"g", fleet.groups.find("g")->switchover->id}, {}).take();
  handover.to = {"2"};
  const auto late = topology::apply(fleet, handover, {});
  ASSERT_FALSE(late);
  EXPECT_EQ(late.error().kind, Refusal::Kind::kStale);
}

TEST_F(Fitness, OnlyReplicasOfThisEpochAreWitnesses) {
  misses(1, 0);
  EXPECT_TRUE(longest_silence_of_primary(group, observations));
  EXPECT_TRUE(is_primary_heard(group, observations));
  status(1).epoch = status(2).epoch = Epoch{0};
  EXPECT_FALSE(longest_silence_of_primary(group, observations));
  EXPECT_FALSE(is_primary_heard(group, observations));
}

TEST(Doubt, AWrongSuspicionMakesTheWholeGroupMorePatient) {
  control::AdaptiveTimeout mistakes(kTimeoutAfterMistakes);
  Instant now{Seconds(100)};
  const auto wait_for_verdict = [&](Doubt& doubt) {
    doubt.set_ceiling(Seconds(1));
    doubt.set_witness(control::Silence{.timeout = Millis(25)}, now);
    int probes = 0;
    while (!doubt.verdict()) probes += doubt.on_time(now = *doubt.next_time()).probes ? 1 : 0;
    EXPECT_EQ(probes, 4);
    return *doubt.verdict();
  };
  Doubt first(mistakes);
  EXPECT_EQ(wait_for_verdict(first).length, Millis(50));
  first.on_heard(std::nullopt, true, false, now += Millis(30));
  Doubt second(mistakes);
  const Timeout later = wait_for_verdict(second);
  EXPECT_EQ(later.length, Millis(25 + 160));
  EXPECT_NE(later.reason.find("wrong suspicion"), std::string::npos) << later.reason;
}

}  // namespace
}  // namespace redoubt::sentinel
