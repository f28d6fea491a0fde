#pragma once

#include <cstdint>
#include <string>

#include "cli/demo/local_fleet.h"

namespace redoubt::cli {

struct FailoverResult {
  net::Address old_primary;
  net::Address new_primary;
  std::int64_t acknowledged = 0;
  std::int64_t errors = 0;  // Writes that got an error, or no reply.
  std::int64_t reconnects = 0;
  std::int64_t duplicates = 0;  // Runs of a write beyond its first.
  std::int64_t lost = 0;        // Acknowledged, and missing from the new primary.
  Micros longest_gap{};         // Between two acknowledged writes.
};

// Appends numbers to a list through the proxy and never retries, kills the group's primary with SIGKILL while some are
// on their way, goes on, and reads the list from the new primary.
Result<FailoverResult> write_through_failover(LocalFleet& fleet, const std::string& group, const net::Address& proxy);

}  // namespace redoubt::cli
