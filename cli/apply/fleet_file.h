// The YAML file that describes a fleet. What it leaves out is left as it is.
#pragma once

#include <boost/json/value.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace redoubt::cli {

// Of every node. One without a value is to be removed.
using WantedSettings = std::map<std::string, std::optional<std::string>>;

// As the API takes it, so a JSON null turns the backups off. Nothing if the file leaves the key out.
using WantedBackup = std::optional<boost::json::value>;

struct WantedNode {
  std::string address;
  boost::json::object fields;  // As PATCH /nodes/{id} takes them.
};

struct WantedGroup {
  std::string name;
  std::vector<WantedNode> nodes;
  std::size_t size = 0;        // In place of `nodes`, which are then for the fleet to choose.
  boost::json::object fields;  // As PATCH /groups/{name} takes them.
  WantedSettings settings;
  boost::json::object source;  // As the API takes it. Empty if the file gives none.
  WantedBackup backup;
};

struct WantedCluster {
  std::string name;
  std::vector<std::string> groups;
  std::size_t shards = 0;      // In place of `groups`.
  std::size_t size = 0;        // Of each shard, as is the next.
  boost::json::object fields;  // As PATCH /groups/{name} takes them.
  WantedSettings settings;
  boost::json::object source;
  WantedBackup backup;
  bool force = false;     // For the drains and rebalances that it needs.
  bool rebalance = true;  // If one of its groups has no slots.
};

struct WantedHost {
  std::string name;
  std::optional<bool> drained;
  std::optional<bool> maintenance;
};

struct FleetFile {
  std::vector<std::string> sentinels;  // Empty leaves them as they are.
  std::vector<WantedHost> hosts;
  std::vector<WantedGroup> groups;
  std::vector<WantedCluster> clusters;
};

// Errors begin with the path and line.
Result<FleetFile> parse_fleet_file(const std::string& text, std::string_view path);
std::string write_fleet_file(const FleetFile& file);

}  // namespace redoubt::cli
