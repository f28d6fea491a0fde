// Plans the jobs that repair the fleet, drain a host and balance. No clock, socket or disk.
// - No plan leaves a group on fewer hosts. Only a drain, a repair that an operator asks for, and the loss of a whole
//   zone for long may leave it in fewer zones.
// - A group in maintenance is left alone, and so is one for which another job has steps.
#pragma once

#include <string>
#include <vector>

#include "clusterd/placement/layout.h"

namespace redoubt::clusterd::placement {

// A zone in which nothing has answered for this many times a group's replace_after is given up.
constexpr int kZonePatience = 6;

struct Shortfall {
  std::string group;           // Empty for the voters, and for the plan as a whole.
  std::string text;            // A sentence.
  bool lacks_member = false;   // A further spare or standby would meet it.
  bool lacks_primary = false;  // The group is down, so there is nothing to copy.
};

struct Plan {
  std::vector<topology::PlacementStep> steps;  // As many as one job takes, at most.
  std::vector<Shortfall> unmet;

  // Whether there is room for that many more steps. If not, `unmet` says so.
  bool has_room(std::size_t count = 1);
};

// An operator's request acts at once. Unasked, a plan keeps to the groups' delays, and to members that offer
// themselves.
enum class Initiative { kAsked, kUnasked };

struct Policy {
  Millis replace_sentinel_after{};  // 0 is never.
  std::uint32_t parallel_copies = 1;
};

Plan plan_repair(Layout& layout, const Policy& policy, Initiative initiative);
Plan plan_host_drain(Layout& layout, std::size_t host, Initiative initiative);
Plan plan_balance(Layout& layout, Initiative initiative);
// The last part of a balance: only switchovers.
Plan plan_even_primaries(Layout& layout);

// A sentence, if so much of the fleet seems down that the fault may lie elsewhere, and copies would only add to it.
std::optional<std::string> find_wide_outage(const Layout& layout);

}  // namespace redoubt::clusterd::placement
