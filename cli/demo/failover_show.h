#pragma once

#include <cstdint>
#include <string>

#include "cli/demo/local_fleet.h"

namespace redoubt::cli {

struct FailoverResult {
  net::Address old_primary;
  net::Address new_primary;
  std::int64_t acknowledged = 0;
  std::int64_t lost = 0;  // Acknowledged, and missing from the new primary.
  Micros longest_gap{};   // Between two acknowledged writes.
};

// Writes as a Sentinel client does, kills the group's primary with SIGKILL, goes on writing, and reads all back.
Result<FailoverResult> write_through_failover(LocalFleet& fleet, const std::string& group);

}  // namespace redoubt::cli
