// What needs an operator's attention, worst first: what is wrong, what Redoubt did, and what to do next.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd {

struct Finding {
  std::string_view code;
  topology::Severity severity = topology::Severity::kWarning;
  std::string summary;
  std::string detail;
  std::string action;
  std::string group;
  topology::NodeId node;
  std::optional<topology::EventId> failover;
  std::string file;  // The name of what a node has set aside.
};

std::vector<Finding> diagnose(const FleetState& state, UnixMillis now);
std::string summarize(const FleetState& state, const std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
