// A plan's steps, and what they would do to each group.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/topology/cluster.h"

namespace redoubt::clusterd {

struct SlotUsage {
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  std::uint64_t load = 0;  // Recent commands.
};

enum class Evicts : std::uint8_t { kNothing, kExpiringKeys, kAnyKey };

struct GroupUsage {
  std::string name;
  SlotSet slots;
  double weight = 1;
  std::uint64_t used_memory = 0;
  std::uint64_t memory_limit = 0;  // 0 if unknown.
  Evicts evicts = Evicts::kNothing;
  double expiring = 0;  // The share of its keys that have a TTL.
};

struct ClusterUsage {
  std::vector<GroupUsage> groups;
  std::vector<SlotUsage> slots = std::vector<SlotUsage>(kSlotCount);

  SlotUsage sum(const SlotSet& chosen) const;
};

struct GroupOutcome {
  std::string name;
  SlotSet slots;
  std::uint64_t memory_before = 0;
  std::uint64_t memory_after = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t evicted = 0;
  bool evicts = false;
};

// A step is what a failure makes a job repeat, so more than this is cut into several.
constexpr std::uint64_t kMaxStepBytes = std::uint64_t{1} << 30;
// Larger moves gain nothing from a batch: their data costs far more than their changes of the topology.
constexpr std::uint64_t kMaxBatchBytes = std::uint64_t{64} << 20;

struct Plan {
  std::vector<topology::JobStep> steps;
  std::vector<GroupOutcome> groups;
  std::uint64_t batch_bytes = kMaxBatchBytes;
};

// In these two, the steps name groups of `usage`, and need no figures.
// Cuts up those that are too large for one move.
Plan make_plan(const ClusterUsage& usage, const std::vector<topology::JobStep>& steps);
// Takes them as they are.
Plan assess_steps(const ClusterUsage& usage, std::vector<topology::JobStep> steps);

// Refuses, with the figures, a plan that leaves a target above its memory limit.
Status check_capacity(const Plan& plan);

}  // namespace redoubt::clusterd
