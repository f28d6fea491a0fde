#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd {

// What this daemon has counted since its start.
struct DaemonCounters {
  std::map<std::string, std::uint64_t> events;  // By type.
  std::uint64_t webhooks_delivered = 0;
  std::uint64_t webhooks_dropped = 0;
};

// In Prometheus's text format.
std::string render_metrics(const FleetState& state, const DaemonCounters& counters, UnixMillis now);

}  // namespace redoubt::clusterd
