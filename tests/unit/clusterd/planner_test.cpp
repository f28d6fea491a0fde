#include "clusterd/jobs/planner.h"

#include <gtest/gtest.h>

#include "clusterd/jobs/plan_id.h"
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

ClusterUsage full_caches(Evicts evicts) {
  ClusterUsage usage = cluster_of({"0-8191", "8192-16383"}, {.keys = 1, .bytes = 100});
  for (GroupUsage& group : usage.groups) {
    group.memory_limit = group.used_memory;
    group.evicts = evicts;
  }
  return usage;
}

TEST(Planner, AFullCacheEvictsAndTakesAQuarterOfItsLimitAtOnce) {
  const Plan plan = plan_drain(full_caches(Evicts::kAnyKey), "a").take();
  EXPECT_TRUE(check_capacity(plan).ok());
  EXPECT_EQ(described(plan), "a>b:0-2047 a>b:2048-4095 a>b:4096-6143 a>b:6144-8191");
  EXPECT_EQ(plan.batch_bytes, 204800U);
  EXPECT_EQ(plan.groups[1].evicted, 819200U);
  EXPECT_EQ(plan.groups[1].memory_after, 819200U);
}

TEST(Planner, RefusesWhatEvictionCannotMakeRoomFor) {
  ClusterUsage usage = full_caches(Evicts::kExpiringKeys);
  for (GroupUsage& group : usage.groups) group.expiring = 0.4;
  EXPECT_FALSE(check_capacity(*plan_drain(usage, "a")).ok());
  EXPECT_TRUE(check_capacity(*plan_migration(usage, SlotSet::range(0, 999), "b")).ok());
  usage = full_caches(Evicts::kAnyKey);
  usage.slots[0].bytes = usage.groups[1].memory_limit;
  EXPECT_FALSE(check_capacity(*plan_migration(usage, SlotSet::range(0, 0), "b")).ok());
}

// `owners` groups share the slots evenly, and `empty` more have none.
ClusterUsage large_cluster(std::size_t owners, std::size_t empty) {
  ClusterUsage usage = cluster_of({}, {.keys = 1, .bytes = 100});
  for (std::size_t i = 0; i < owners + empty; ++i) {
    usage.groups.push_back({.name = std::to_string(i)});
    if (i < owners) usage.groups[i].slots = SlotSet::range(i * kSlotCount / owners, (i + 1) * kSlotCount / owners - 1);
  }
  return usage;
}

// Returns the number of steps, having checked that they leave each group near its share and nothing more to do.
std::size_t steps_to_balance(ClusterUsage usage, Measure measure) {
  const Plan plan = plan_rebalance(usage, measure).take();
  const double share = static_cast<double>(kSlotCount) / static_cast<double>(usage.groups.size());
  for (std::size_t i = 0; i < plan.groups.size(); ++i) {
    EXPECT_NEAR(static_cast<double>(plan.groups[i].slots.size()), share, std::max(1.0, 0.02 * share)) << i;
    usage.groups[i].slots = plan.groups[i].slots;
  }
  EXPECT_EQ(described(plan_rebalance(usage, measure)), "");
  return plan.steps.size();
}

TEST(Planner, ALargeClusterUsesItsToleranceToSaveSteps) {
  EXPECT_LE(steps_to_balance(large_cluster(100, 1), Measure::kSlots), 33U);
  EXPECT_LE(steps_to_balance(large_cluster(100, 1), Measure::kMemory), 41U);
  EXPECT_EQ(steps_to_balance(large_cluster(1000, 1), Measure::kSlots), 16U);
  EXPECT_EQ(steps_to_balance(large_cluster(1000, 1), Measure::kMemory), 16U);
  EXPECT_EQ(steps_to_balance(large_cluster(500, 500), Measure::kSlots), 500U);
  EXPECT_EQ(steps_to_balance(large_cluster(1, 999), Measure::kSlots), 999U);
}

TEST(Planner, ADrainOfALargeClusterFillsFewGroupsAndLeavesItBalanced) {
  ClusterUsage usage = large_cluster(101, 0);
  const Plan plan = plan_drain(usage, "100").take();
  EXPECT_LE(plan.steps.size(), 33U);
  EXPECT_TRUE(plan.groups[100].slots.empty());
  usage.groups.pop_back();
  for (std::size_t i = 0; i < usage.groups.size(); ++i) usage.groups[i].slots = plan.groups[i].slots;
  EXPECT_EQ(steps_to_balance(usage, Measure::kSlots), 0U);
}

TEST(Planner, AnIdGivesBackItsStepsUntilASlotChangesOwner) {
  const ClusterUsage usage = cluster_of({"0-9,20-29,100-199", "10-19,30-99", "200-16383"});
  topology::Cluster cluster{.name = "shop"};
  for (const GroupUsage& group : usage.groups) cluster.shards.push_back({group.name, group.slots});
  const Plan plan = plan_migration(usage, SlotSet::parse("3,5-24,150,300-400").take(), "b").take();
  const std::string id = plan_id(cluster, "asked", plan.steps);
  EXPECT_EQ(described(assess_steps(usage, steps_of_plan(cluster, "asked", id).take())),
            "a>b:3,5-9,20-24,150 c>b:300-400");
  EXPECT_EQ(steps_of_plan(cluster, "other", id).error().kind, topology::Refusal::Kind::kInvalid);
  std::swap(cluster.shards[0].slots, cluster.shards[1].slots);
  EXPECT_EQ(steps_of_plan(cluster, "asked", id).error().kind, topology::Refusal::Kind::kStale);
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
