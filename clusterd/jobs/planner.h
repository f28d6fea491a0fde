// Decides which slots go where. A slot moves at most once, and no group both gives and takes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/topology/cluster.h"

namespace redoubt::clusterd {

struct SlotUsage {
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  std::uint64_t load = 0;  // Recent commands.
};

struct GroupUsage {
  std::string name;
  SlotSet slots;
  double weight = 1;
  std::uint64_t used_memory = 0;
  std::uint64_t memory_limit = 0;  // 0 if unknown.
};

struct ClusterUsage {
  std::vector<GroupUsage> groups;
  std::vector<SlotUsage> slots = std::vector<SlotUsage>(kSlotCount);

  SlotUsage sum(const SlotSet& chosen) const;
};

enum class Measure : std::uint8_t { kSlots, kMemory, kLoad };
std::optional<Measure> parse_measure(std::string_view text);

struct GroupOutcome {
  std::string name;
  SlotSet slots;
  std::uint64_t keys = 0;
  std::uint64_t memory_before = 0;
  std::uint64_t memory_after = 0;
  std::uint64_t memory_limit = 0;
};

struct Plan {
  std::vector<topology::JobStep> steps;
  std::vector<GroupOutcome> groups;
};

// A step is what a failure makes a job repeat, so more than this is cut into several.
constexpr std::uint64_t kMaxStepBytes = std::uint64_t{1} << 30;

Result<Plan> plan_migration(const ClusterUsage& usage, const SlotSet& slots, std::string_view to);
// Gives the group's slots to whichever of the others have the fewest for their weight.
Result<Plan> plan_drain(const ClusterUsage& usage, std::string_view group);
Result<Plan> plan_rebalance(const ClusterUsage& usage, Measure measure);

// Refuses, with the figures, a plan that leaves a target above its memory limit.
Status check_capacity(const Plan& plan);

}  // namespace redoubt::clusterd
