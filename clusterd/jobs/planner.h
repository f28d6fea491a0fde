// Decides which slots go where. A slot moves at most once, and no group both gives and takes.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "clusterd/jobs/plan.h"

namespace redoubt::clusterd {

enum class Measure : std::uint8_t { kSlots, kMemory, kLoad };
std::optional<Measure> parse_measure(std::string_view text);

Result<Plan> plan_migration(const ClusterUsage& usage, const SlotSet& slots, std::string_view to);
// Gives the group's slots to whichever of the others have the fewest for their weight.
Result<Plan> plan_drain(const ClusterUsage& usage, std::string_view group);
Result<Plan> plan_rebalance(const ClusterUsage& usage, Measure measure);

}  // namespace redoubt::clusterd
