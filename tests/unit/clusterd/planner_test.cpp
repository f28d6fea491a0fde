#include "clusterd/jobs/planner.h"

#include <gtest/gtest.h>

#include "common/base/random.h"

namespace redoubt::clusterd {
namespace {

// Groups a, b, c and so on, with these slots.
ClusterUsage cluster_of(std::initializer_list<std::string_view> owned, SlotUsage each = {}) {
  ClusterUsage usage;
  usage.slots.assign(kSlotCount, each);
  for (const std::string_view slots : owned) {
    usage.groups.push_back(
        {std::string(1, static_cast<char>('a' + usage.groups.size())), SlotSet::parse(slots).take()});
    usage.groups.back().used_memory = usage.sum(usage.groups.back().slots).bytes;
  }
  return usage;
}

std::string described(const Result<Plan>& plan) {
  if (!plan) return plan.error().message;
  std::string text;
  for (const auto& step : plan->steps) {
    text += (text.empty() ? "" : " ") + step.source + ">" + step.target + ":" + to_string(step.slots);
  }
  return text;
}

TEST(Planner, AMigrationSkipsSlotsThatAreAlreadyThere) {
  const ClusterUsage usage = cluster_of({"0-99", "100-199", "200-16383"});
  EXPECT_EQ(described(plan_migration(usage, SlotSet::range(50, 250), "b")), "a>b:50-99 c>b:200-250");
  EXPECT_EQ(described(plan_migration(usage, SlotSet::range(100, 150), "b")), "");
  EXPECT_EQ(described(plan_migration(usage, SlotSet::range(1, 2), "z")), "group z is not in the cluster");
}

TEST(Planner, CutsALargeMoveIntoSteps) {
  const ClusterUsage usage = cluster_of({"0-16383", ""}, {.keys = 1, .bytes = kMaxStepBytes / 2});
  EXPECT_EQ(described(plan_migration(usage, SlotSet::range(0, 4), "b")), "a>b:0-1 a>b:2-3 a>b:4");
}

TEST(Planner, BalancesSlotsByWeight) {
  ClusterUsage usage = cluster_of({"0-16383", "", ""});
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kSlots)), "a>b:5462-10922 a>c:10923-16383");
  usage.groups[1].weight = 3;
  usage.groups[2].weight = 0;
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kSlots)), "a>b:4096-16383");
  usage.groups[0].weight = usage.groups[1].weight = 0;
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kSlots)), "at least one group needs a weight above 0");
}

TEST(Planner, LeavesABalancedClusterAlone) {
  const ClusterUsage usage = cluster_of({"0-5460", "5461-10921", "10922-16383"}, {1, 100, 5});
  for (const Measure measure : {Measure::kSlots, Measure::kMemory, Measure::kLoad}) {
    EXPECT_EQ(described(plan_rebalance(usage, measure)), "");
  }
}

TEST(Planner, ADrainFillsTheEmptiestGroupsAndMovesNothingElse) {
  EXPECT_EQ(described(plan_drain(cluster_of({"0-99", "100-119", "120-16383", ""}), "a")), "a>b:0-39 a>d:40-99");
  EXPECT_EQ(described(plan_drain(cluster_of({"0-16383"}), "a")), "no other group can take the slots of group a");
}

TEST(Planner, BalancesMemoryInRanges) {
  ClusterUsage usage = cluster_of({"0-16383", ""});
  for (std::size_t slot = 0; slot < 1000; slot += 10) usage.slots[slot] = {.keys = 1, .bytes = 50};
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kMemory)), "a>b:500-990");
}

TEST(Planner, SeparatesHotSlotsButDoesNotChaseASingleOne) {
  ClusterUsage usage = cluster_of({"0-8191", "8192-16383"}, {.keys = 1, .bytes = 10});
  usage.slots[7].load = 1000;
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kLoad)), "");
  usage.slots[9].load = 900;
  EXPECT_EQ(described(plan_rebalance(usage, Measure::kLoad)), "a>b:9");
}

TEST(Planner, RefusesToOverfillATarget) {
  ClusterUsage usage = cluster_of({"0-16382", "16383"}, {.keys = 1, .bytes = 100});
  usage.groups[1].memory_limit = 1100;
  EXPECT_TRUE(check_capacity(*plan_migration(usage, SlotSet::range(0, 9), "b")).ok());
  EXPECT_EQ(check_capacity(*plan_migration(usage, SlotSet::range(0, 10), "b")).error().message,
            "group b would be overfilled: it uses 100 bytes, would receive about 1100, and is limited to 1100");
}

TEST(Planner, ReachesEachShareAndMovesOnlyTheExcess) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    ClusterUsage usage = cluster_of({"", "", "", "", ""});
    const Measure measure = seed % 2 == 0 ? Measure::kSlots : Measure::kMemory;
    for (SlotUsage& slot : usage.slots) slot.bytes = measure == Measure::kSlots ? 1 : random.below(4);
    for (std::size_t first = 0; first < kSlotCount; first += 1024) {
      usage.groups[random.below(4)].slots.add(SlotSet::range(first, first + 1023).ranges().front());
    }
    double weight = 0;
    for (GroupUsage& group : usage.groups) weight += group.weight = static_cast<double>(1 + random.below(3));

    const Plan plan = plan_rebalance(usage, measure).take();
    const auto bytes = [&](const SlotSet& slots) { return static_cast<double>(usage.sum(slots).bytes); };
    SlotSet covered;
    double excess = 0;
    for (std::size_t i = 0; i < plan.groups.size(); ++i) {
      const double share = bytes(SlotSet::all()) * usage.groups[i].weight / weight;
      EXPECT_NEAR(bytes(plan.groups[i].slots), share, 6);
      EXPECT_FALSE(covered.intersects(plan.groups[i].slots));
      covered = covered | plan.groups[i].slots;
      excess += std::max(0.0, bytes(usage.groups[i].slots) - share);
    }
    EXPECT_EQ(covered, SlotSet::all());
    double moved = 0;
    for (const auto& step : plan.steps) moved += static_cast<double>(step.bytes);
    EXPECT_LE(moved, excess + 6);
  }
}

}  // namespace
}  // namespace redoubt::clusterd
