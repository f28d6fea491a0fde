#include "clusterd/jobs/plan.h"

#include <algorithm>
#include <map>
#include <string_view>

namespace redoubt::clusterd {
namespace {

// Keys cannot be evicted while they arrive. So that a full target can go on serving, they take this much of its room,
constexpr double kUsualArrival = 0.25;
// or for a single slot, which cannot be cut, this much.
constexpr double kLargestArrival = 0.9;

// What one group would receive.
struct Intake {
  std::size_t position = 0;  // Among the groups.
  std::uint64_t bytes = 0;
  double room = 0;          // Its limit, less the data that it could never evict.
  double largest_step = 0;  // In bytes that it can evict once they have arrived.
  bool must_evict = false;

  std::uint64_t bytes_at_once(std::uint64_t most) const {
    return must_evict ? std::min(most, static_cast<std::uint64_t>(room * kUsualArrival)) : most;
  }
};
using Intakes = std::map<std::string_view, Intake>;

double evictable_share(const GroupUsage& holder, const GroupUsage& origin) {
  return holder.evicts == Evicts::kAnyKey ? 1 : holder.evicts == Evicts::kExpiringKeys ? origin.expiring : 0;
}

Intakes intakes_of(const ClusterUsage& usage, const std::vector<topology::JobStep>& steps) {
  Intakes intakes;
  for (std::size_t i = 0; i < usage.groups.size(); ++i) {
    const GroupUsage& group = usage.groups[i];
    const double lasting = static_cast<double>(group.used_memory) * (1 - evictable_share(group, group));
    intakes[group.name] = {.position = i, .room = static_cast<double>(group.memory_limit) - lasting};
  }
  for (const topology::JobStep& step : steps) {
    Intake& intake = intakes.at(step.target);
    const GroupUsage& target = usage.groups[intake.position];
    const std::uint64_t bytes = usage.sum(step.slots).bytes;
    const double evictable =
        static_cast<double>(bytes) * evictable_share(target, usage.groups[intakes.at(step.source).position]);
    intake.bytes += bytes;
    intake.room -= static_cast<double>(bytes) - evictable;
    intake.largest_step = std::max(intake.largest_step, evictable);
    intake.must_evict = target.evicts != Evicts::kNothing && intake.room > 0 && intake.bytes > 0 &&
                        target.used_memory + intake.bytes > target.memory_limit;
  }
  return intakes;
}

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

Plan make_plan(const ClusterUsage& usage, const std::vector<topology::JobStep>& steps) {
  const Intakes intakes = intakes_of(usage, steps);
  std::vector<topology::JobStep> cut;
  for (const topology::JobStep& step : steps) {
    const std::uint64_t most = intakes.at(step.target).bytes_at_once(kMaxStepBytes);
    const std::size_t first = cut.size();
    for (const Slot slot : step.slots.slots()) {
      const std::uint64_t bytes = usage.slots[index_of(slot)].bytes;
      if (cut.size() == first || (bytes > 0 && cut.back().bytes > 0 && cut.back().bytes + bytes > most)) {
        cut.push_back({.source = step.source, .target = step.target});
      }
      cut.back().slots.add(slot);
      cut.back().bytes += bytes;
    }
  }
  return assess_steps(usage, std::move(cut));
}

Plan assess_steps(const ClusterUsage& usage, std::vector<topology::JobStep> steps) {
  const Intakes intakes = intakes_of(usage, steps);
  Plan plan{.steps = std::move(steps)};
  for (const GroupUsage& group : usage.groups) {
    plan.groups.push_back({.name = group.name,
                           .slots = group.slots,
                           .memory_before = group.used_memory,
                           .memory_after = group.used_memory,
                           .memory_limit = group.memory_limit,
                           .evicts = group.evicts != Evicts::kNothing});
  }
  for (topology::JobStep& step : plan.steps) {
    const SlotUsage moved = usage.sum(step.slots);
    step.keys = moved.keys;
    step.bytes = moved.bytes;
    GroupOutcome& source = plan.groups[intakes.at(step.source).position];
    source.slots = source.slots - step.slots;
    source.memory_after -= std::min(source.memory_after, moved.bytes);
    GroupOutcome& target = plan.groups[intakes.at(step.target).position];
    target.slots = std::move(target.slots) | step.slots;
    target.memory_after += moved.bytes;
  }
  for (const auto& [name, intake] : intakes) {
    if (!intake.must_evict || intake.largest_step > intake.room * kLargestArrival) continue;
    GroupOutcome& group = plan.groups[intake.position];
    group.evicted = group.memory_after - std::min(group.memory_after, group.memory_limit);
    group.memory_after -= group.evicted;
    plan.batch_bytes = intake.bytes_at_once(plan.batch_bytes);
  }
  return plan;
}

Status check_capacity(const Plan& plan) {
  for (const GroupOutcome& group : plan.groups) {
    if (group.memory_limit == 0 || group.memory_after <= std::max(group.memory_limit, group.memory_before)) continue;
    return error("group {} would be overfilled: it uses {} bytes, would receive about {}, and is limited to {}{}",
                 group.name, group.memory_before, group.memory_after - group.memory_before, group.memory_limit,
                 group.evicts ? ". It has too little that it may evict while the slots arrive" : "");
  }
  return {};
}

}  // namespace redoubt::clusterd
