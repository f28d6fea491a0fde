// The YAML file that describes a fleet. What it leaves out is left as it is.
#pragma once

#include <boost/json/object.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace redoubt::cli {

// Of every node. One without a value is to be removed.
using WantedSettings = std::map<std::string, std::optional<std::string>>;

struct WantedNode {
  std::string address;
  boost::json::object fields;  // As PATCH /nodes/{id} takes them.
};

struct WantedGroup {
  std::string name;
  std::vector<WantedNode> nodes;
  boost::json::object fields;  // As PATCH /groups/{name} takes them.
  WantedSettings settings;
};

struct WantedCluster {
  std::string name;
  std::vector<std::string> groups;
  WantedSettings settings;
  bool force = false;  // For the drains and rebalances that it needs.
};

struct FleetFile {
  std::vector<WantedGroup> groups;
  std::vector<WantedCluster> clusters;
};

// Errors begin with the path and line.
Result<FleetFile> parse_fleet_file(const std::string& text, std::string_view path);

}  // namespace redoubt::cli
