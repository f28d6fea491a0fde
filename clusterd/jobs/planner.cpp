#include "clusterd/jobs/planner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace redoubt::clusterd {
namespace {

// Memory and load are estimates: a group this close to its share is left alone.
constexpr double kTolerance = 0.02;
// Slots this many times heavier than their group's average go first, because few of them are enough.
constexpr double kHeavy = 4;

// Slots by the positions of their source and target among the groups.
using Transfers = std::map<std::pair<std::size_t, std::size_t>, SlotSet>;

Result<std::size_t> position_of(const ClusterUsage& usage, std::string_view name) {
  const auto found = std::ranges::find(usage.groups, name, &GroupUsage::name);
  if (found == usage.groups.end()) return error("group {} is not in the cluster", name);
  return static_cast<std::size_t>(found - usage.groups.begin());
}

Result<double> total_weight(const ClusterUsage& usage) {
  double total = 0;
  for (const GroupUsage& group : usage.groups) {
    if (std::isnan(group.weight) || group.weight < 0 || group.weight > 1e6) {
      return error("the weight of group {} must be between 0 and 1000000", group.name);
    }
    total += group.weight;
  }
  if (total == 0) return error("at least one group needs a weight above 0");
  return total;
}

Plan make_plan(const ClusterUsage& usage, const Transfers& transfers) {
  Plan plan;
  for (const GroupUsage& group : usage.groups) {
    plan.groups.push_back({group.name, group.slots, usage.sum(group.slots).keys, group.used_memory, group.used_memory,
                           group.memory_limit});
  }
  for (const auto& [pair, slots] : transfers) {
    GroupOutcome& source = plan.groups[pair.first];
    GroupOutcome& target = plan.groups[pair.second];
    const std::size_t first_step = plan.steps.size();
    for (const Slot slot : slots.slots()) {
      const SlotUsage& used = usage.slots[index_of(slot)];
      if (plan.steps.size() == first_step ||
          (used.bytes > 0 && plan.steps.back().bytes > 0 && plan.steps.back().bytes + used.bytes > kMaxStepBytes)) {
        plan.steps.push_back({.source = source.name, .target = target.name});
      }
      plan.steps.back().slots.add(slot);
      plan.steps.back().keys += used.keys;
      plan.steps.back().bytes += used.bytes;
    }
    const SlotUsage moved = usage.sum(slots);
    source.slots = source.slots - slots;
    source.keys -= moved.keys;
    source.memory_after -= std::min(source.memory_after, moved.bytes);
    target.slots = target.slots | slots;
    target.keys += moved.keys;
    target.memory_after += moved.bytes;
  }
  return plan;
}

// Moves slots until each group has its quota. The quotas add up to what the groups hold.
Transfers meet_quotas(const ClusterUsage& usage, const std::vector<std::size_t>& quotas) {
  std::vector<std::size_t> wanted;
  for (std::size_t i = 0; i < quotas.size(); ++i) {
    wanted.push_back(quotas[i] - std::min(quotas[i], usage.groups[i].slots.size()));
  }
  Transfers transfers;
  for (std::size_t source = 0; source < quotas.size(); ++source) {
    const SlotSet& held = usage.groups[source].slots;
    SlotSet spare = held - held.lowest(quotas[source]);
    for (std::size_t target = 0; target < quotas.size() && !spare.empty(); ++target) {
      if (wanted[target] == 0) continue;
      const SlotSet& given = transfers[{source, target}] = spare.lowest(wanted[target]);
      wanted[target] -= given.size();
      spare = spare - given;
    }
  }
  return transfers;
}

Transfers balance_slots(const ClusterUsage& usage, double weight) {
  std::vector<std::size_t> quotas;
  std::vector<std::size_t> may_round_up;
  for (const GroupUsage& group : usage.groups) {
    const double share = kSlotCount * group.weight / weight;
    if (group.weight > 0) may_round_up.push_back(quotas.size());
    quotas.push_back(static_cast<std::size_t>(share));
  }
  // The slots left over by rounding stay, if they can, with groups that already hold them.
  std::ranges::sort(may_round_up, {},
                    [&](std::size_t i) { return std::pair(usage.groups[i].slots.size() <= quotas[i], i); });
  const std::size_t left_over = kSlotCount - std::accumulate(quotas.begin(), quotas.end(), std::size_t{0});
  for (std::size_t i = 0; i < left_over; ++i) ++quotas[may_round_up[i % may_round_up.size()]];
  return meet_quotas(usage, quotas);
}

class CostBalancer {
 public:
  CostBalancer(const ClusterUsage& usage, std::uint64_t SlotUsage::* cost, double weight) : usage_(usage), cost_(cost) {
    const auto total = static_cast<double>(usage.sum(SlotSet::all()).*cost);
    for (const GroupUsage& group : usage.groups) {
      const double share = total * group.weight / weight;
      excess_.push_back(static_cast<double>(usage.sum(group.slots).*cost) - share);
      balanced_ = balanced_ && std::abs(excess_.back()) <= share * kTolerance;
    }
  }

  Transfers run() {
    if (balanced_) return {};
    std::vector<std::size_t> sources;
    for (std::size_t i = 0; i < excess_.size(); ++i) {
      if (usage_.groups[i].weight > 0 && excess_[i] < 0) targets_.push_back(i);
      if (excess_[i] > 0) sources.push_back(i);
    }
    if (targets_.empty()) return {};
    for (const std::size_t source : sources) shed(source);
    for (auto& [pair, slots] : transfers_) close_gaps(slots, usage_.groups[pair.first].slots);
    return transfers_;
  }

 private:
  double cost(Slot slot) const { return static_cast<double>(usage_.slots[index_of(slot)].*cost_); }

  // Heavy slots first; the rest from the top down, so that they leave in ranges.
  std::vector<Slot> candidates(const SlotSet& held) const {
    const double heavy = kHeavy * static_cast<double>(usage_.sum(held).*cost_) / static_cast<double>(held.size());
    std::vector<Slot> slots = held.slots();
    std::erase_if(slots, [&](Slot slot) { return cost(slot) == 0; });
    std::ranges::sort(slots, std::greater<>(),
                      [&](Slot slot) { return std::pair(cost(slot) > heavy ? cost(slot) : 0, slot); });
    return slots;
  }

  void shed(std::size_t source) {
    std::vector<Slot> too_big;
    for (const Slot slot : candidates(usage_.groups[source].slots)) {
      const auto fits = std::ranges::find_if(targets_, [&](std::size_t i) { return cost(slot) <= -excess_[i]; });
      if (fits != targets_.end() && cost(slot) <= excess_[source]) {
        give(slot, source, *fits);
      } else {
        too_big.push_back(slot);
      }
    }
    // A slot that overshoots is still worth moving if it leaves the two groups clearly closer than they were.
    std::ranges::sort(too_big, {}, [&](Slot slot) { return std::pair(cost(slot), kSlotCount - index_of(slot)); });
    for (const Slot slot : too_big) {
      const std::size_t target = *std::ranges::min_element(targets_, {}, [&](std::size_t i) { return excess_[i]; });
      const bool closer = excess_[source] > 0 && cost(slot) < (excess_[source] - excess_[target]) * (1 - kTolerance);
      if (closer || usage_.groups[source].weight == 0) give(slot, source, target);
    }
  }

  void give(Slot slot, std::size_t source, std::size_t target) {
    transfers_[{source, target}].add(slot);
    excess_[source] -= cost(slot);
    excess_[target] += cost(slot);
  }

  // Unused slots between two that move cost nothing to take along, and keep the map short.
  void close_gaps(SlotSet& slots, const SlotSet& held) const {
    SlotSet gaps;
    const auto ranges = slots.ranges();
    for (std::size_t i = 1; i < ranges.size(); ++i) {
      const SlotSet gap = SlotSet::range(index_of(ranges[i - 1].last) + 1, index_of(ranges[i].first) - 1);
      const SlotUsage used = usage_.sum(gap);
      if (used.bytes == 0 && used.load == 0 && held.contains(gap)) gaps.add(gap.ranges().front());
    }
    slots = slots | gaps;
  }

  const ClusterUsage& usage_;
  std::uint64_t SlotUsage::* cost_;
  std::vector<double> excess_;  // Over each group's share.
  bool balanced_ = true;
  std::vector<std::size_t> targets_;
  Transfers transfers_;
};

}  // namespace

SlotUsage ClusterUsage::sum(const SlotSet& chosen) const {
  SlotUsage total;
  for (const Slot slot : chosen.slots()) {
    total.keys += slots[index_of(slot)].keys;
    total.bytes += slots[index_of(slot)].bytes;
    total.load += slots[index_of(slot)].load;
  }
  return total;
}

std::optional<Measure> parse_measure(std::string_view text) {
  if (text == "slots") return Measure::kSlots;
  if (text == "memory") return Measure::kMemory;
  if (text == "load") return Measure::kLoad;
  return std::nullopt;
}

Result<Plan> plan_migration(const ClusterUsage& usage, const SlotSet& slots, std::string_view to) {
  const std::size_t target = TRY(position_of(usage, to));
  Transfers transfers;
  for (std::size_t source = 0; source < usage.groups.size(); ++source) {
    if (source != target) transfers[{source, target}] = usage.groups[source].slots & slots;
  }
  return make_plan(usage, transfers);
}

Result<Plan> plan_drain(const ClusterUsage& usage, std::string_view group) {
  const std::size_t drained = TRY(position_of(usage, group));
  TRY(total_weight(usage));
  std::vector<std::size_t> quotas;
  std::vector<std::size_t> takers;
  for (const GroupUsage& other : usage.groups) {
    if (quotas.size() != drained && other.weight > 0) takers.push_back(quotas.size());
    quotas.push_back(other.slots.size());
  }
  if (takers.empty()) return error("no other group can take the slots of group {}", group);
  for (; quotas[drained] > 0; --quotas[drained]) {
    const auto fullness = [&](std::size_t i) { return static_cast<double>(quotas[i] + 1) / usage.groups[i].weight; };
    ++quotas[*std::ranges::min_element(takers, {}, fullness)];
  }
  return make_plan(usage, meet_quotas(usage, quotas));
}

Result<Plan> plan_rebalance(const ClusterUsage& usage, Measure measure) {
  const double weight = TRY(total_weight(usage));
  if (measure == Measure::kSlots) return make_plan(usage, balance_slots(usage, weight));
  const auto cost = measure == Measure::kMemory ? &SlotUsage::bytes : &SlotUsage::load;
  return make_plan(usage, CostBalancer(usage, cost, weight).run());
}

Status check_capacity(const Plan& plan) {
  for (const GroupOutcome& group : plan.groups) {
    if (group.memory_limit == 0 || group.memory_after <= std::max(group.memory_limit, group.memory_before)) continue;
    return error("group {} would be overfilled: it uses {} bytes, would receive about {}, and is limited to {}",
                 group.name, group.memory_before, group.memory_after - group.memory_before, group.memory_limit);
  }
  return {};
}

}  // namespace redoubt::clusterd
