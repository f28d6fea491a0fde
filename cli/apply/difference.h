// The calls that turn a fleet into the one that a file describes, in a safe order. No clock, socket or disk.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/apply/fleet_file.h"
#include "cli/framework/api.h"

namespace redoubt::cli {

struct Step {
  std::string description;  // Begins with '+', '~' or '-'.
  Request request;
  std::string after_sync_of;  // A group that must first have these nodes in sync.
  std::vector<std::string> nodes_in_sync;
  bool can_lose_data = false;
};

struct PresentFleet {
  json::value topology;                         // GET /topology
  std::map<std::string, json::value> settings;  // GET /groups/{name}/settings, where the file has some.
  std::map<std::string, json::value> cluster_settings;
};

// With `prune`, groups and clusters that the file does not list are deleted.
Result<std::vector<Step>> plan_steps(const FleetFile& wanted, const PresentFleet& present, bool prune);

}  // namespace redoubt::cli
