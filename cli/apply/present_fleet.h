// What the API says of a fleet, as far as a fleet file concerns it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/framework/api.h"
#include "common/topology/group_settings.h"

namespace redoubt::cli {

struct PresentFleet {
  json::value topology;                         // GET /topology
  std::map<std::string, json::value> settings;  // GET /groups/{name}/settings, where they matter.
  std::map<std::string, json::value> cluster_settings;
  json::value hosts = json::array();  // GET /hosts
  json::array jobs;                   // Those that have not ended.

  const json::value* group(const std::string& name) const { return find_by(topology.at("groups"), "name", name); }
  const json::value* cluster(const std::string& name) const { return find_by(topology.at("clusters"), "name", name); }
  const json::value* settings_of_group(const std::string& name) const;
  const json::value* settings_of_cluster(const std::string& name) const;
  std::size_t sentinel_count() const { return topology.at("sentinels").as_array().size(); }
};

// With the topology alone. It fails if that is stale.
Result<PresentFleet, Failure> read_topology(const Api& api);

// Whether an item of a reply has this flag set. An older daemon may lack it.
bool has_flag(const json::value& item, std::string_view name);
std::vector<std::string> texts_in(const json::value& array);

// The rest are for a group as the API shows it.

// A node and its replacement count as one.
std::size_t size_of(const json::value& group);
topology::ConfigureGroup as_change(const json::object& fields);
// A setting that follows the number of nodes or sentinels keeps its default here.
topology::GroupSettings group_settings_of(const json::value& group, std::size_t sentinels);
// The fewest fields with which a new group would have its settings.
json::object notable_fields(const json::value& group, std::size_t sentinels);
// A setting's value, as the API would show it in a group of so many nodes in a fleet of so many sentinels.
json::value value_in_force(std::string_view name, const topology::GroupSettings& settings, std::size_t nodes,
                           std::size_t sentinels);
// Whether such a group could have these settings.
Status check_fit(const topology::GroupSettings& settings, std::size_t nodes, std::size_t sentinels);

}  // namespace redoubt::cli
