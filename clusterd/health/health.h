// What needs an operator's attention, worst first: what is wrong, what Redoubt did, and what to do next.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/hosts/host_map.h"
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
  std::string host;
  std::string zone;
  std::vector<std::string> groups;  // Those that a finding about a host or zone affects.
};

// `on_group` sees each group's report and `on_map` gets the hosts, which spares the caller a second pass over the
// fleet.
std::vector<Finding> diagnose(const FleetState& state, UnixMillis now,
                              const std::function<void(const GroupReport&)>& on_group = {},
                              const std::function<void(HostMap)>& on_map = {});
std::string summarize(const FleetState& state, const std::vector<Finding>& findings);

}  // namespace redoubt::clusterd
