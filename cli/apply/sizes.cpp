#include "cli/apply/sizes.h"

#include <algorithm>
#include <utility>

#include "cli/commands/node_settings.h"
#include "common/config/settings.h"
#include "common/topology/setting_table.h"

namespace redoubt::cli {

namespace {

constexpr std::size_t kUsualSize = 3;

bool holds_keys(const json::value& group) {
  const auto has_keys = [](const json::value& node) { return !node.at("keys").is_null() && node.at("keys") != 0; };
  return std::ranges::any_of(group.at("nodes").as_array(), has_keys);
}

Result<std::vector<std::string>> shard_names(const WantedCluster& cluster, const FleetFile& file,
                                             const PresentFleet& present) {
  const auto is_described = [&](const std::string& name) {
    return std::ranges::count(file.groups, name, &WantedGroup::name) > 0;
  };
  const json::value* now = present.cluster(cluster.name);
  std::vector<std::string> names = now != nullptr ? texts_in(now->at("groups")) : std::vector<std::string>();
  // So that shop-10 comes after shop-9, and leaves first.
  std::ranges::sort(names, {}, [](const std::string& name) { return std::pair(name.size(), name); });
  names.resize(std::min(names.size(), cluster.shards));
  if (const auto both = std::ranges::find_if(names, is_described); both != names.end()) {
    return error("group {} is a shard of cluster {}, so describe it there, or list that cluster's groups", *both,
                 cluster.name);
  }
  for (int number = 1; names.size() < cluster.shards; ++number) {
    const std::string name = fmt::format("{}-{}", cluster.name, number);
    const json::value* group = present.group(name);
    if (is_described(name) || (group != nullptr && !group->at("cluster").is_null())) continue;
    // An empty one is what an earlier run has made, or has drained.
    if (group != nullptr && holds_keys(*group)) {
      return error("cluster {} needs a group {}, but one of that name holds data: give it an entry of its own",
                   cluster.name, name);
    }
    names.push_back(name);
  }
  return names;
}

std::optional<std::int64_t> memory_in(const WantedSettings& settings) {
  const auto found = settings.find("maxmemory");
  return found != settings.end() && found->second ? config::parse_bytes(*found->second) : std::nullopt;
}

// The limit that the group's nodes will have, if the file or the group's cluster sets one.
std::optional<std::int64_t> future_memory(const WantedGroup& group, const FleetFile& file,
                                          const PresentFleet& present) {
  if (const auto own = memory_in(group.settings)) return own;
  const WantedCluster* cluster = cluster_listing(file, group.name);
  if (cluster == nullptr) return std::nullopt;
  if (cluster->settings.contains("maxmemory")) return memory_in(cluster->settings);
  const json::value* held = present.settings_of_cluster(cluster->name);
  const json::object* stored = held != nullptr && present.group(group.name) == nullptr ? stored_in(*held) : nullptr;
  const json::value* limit = stored != nullptr ? stored->if_contains("maxmemory") : nullptr;
  return limit != nullptr ? config::parse_bytes(text_of(*limit)) : std::nullopt;
}

bool changes_size(const WantedGroup& group, const PresentFleet& present) {
  const json::value* now = present.group(group.name);
  return group.size != 0 && (now == nullptr || size_of(*now) != group.size);
}

}  // namespace

Result<FleetFile> name_shards(FleetFile file, const PresentFleet& present) {
  for (WantedCluster& cluster : file.clusters) {
    if (cluster.shards == 0) continue;
    cluster.groups = TRY(shard_names(cluster, file, present));
    // What the file leaves out stays as it is, so a new shard is like the first.
    const json::value* model = present.cluster(cluster.name) != nullptr ? present.group(cluster.groups[0]) : nullptr;
    for (const std::string& name : cluster.groups) {
      const json::value* now = present.group(name);
      WantedGroup group{.name = name, .size = cluster.size, .fields = cluster.fields};
      const json::value* like = now != nullptr ? now : model;
      if (group.size == 0) group.size = like != nullptr ? size_of(*like) : kUsualSize;
      if (now == nullptr && model != nullptr) {
        json::object inherited = notable_fields(*model, present.sentinel_count());
        inherited.erase("maintenance");
        if (cluster.fields.contains("down_after_ms") || cluster.fields.contains("durability")) {
          topology::GroupSettings future = group_settings_of(*model, present.sentinel_count());
          topology::apply_settings(future, as_change(cluster.fields));
          for (const std::string_view key : {"detection", "reads"}) inherited[key] = value_in_force(key, future, 1, 1);
        }
        for (const auto& entry : inherited) group.fields.emplace(entry.key(), entry.value());
      }
      file.groups.push_back(std::move(group));
    }
  }
  return file;
}

const WantedCluster* cluster_listing(const FleetFile& file, const std::string& group) {
  const auto found = std::ranges::find_if(
      file.clusters, [&](const WantedCluster& cluster) { return std::ranges::count(cluster.groups, group) > 0; });
  return found != file.clusters.end() ? &*found : nullptr;
}

std::optional<Request> placement_request(const FleetFile& file, const PresentFleet& present) {
  bool is_needed = false;
  json::array groups;
  for (const WantedGroup& group : file.groups) {
    json::object item{{"name", group.name}};
    if (changes_size(group, present)) {
      is_needed = true;
      item["size"] = group.size;
    } else if (group.size == 0) {
      json::array& nodes = item["nodes"].emplace_array();
      for (const WantedNode& node : group.nodes) nodes.emplace_back(node.address);
    }
    if (const auto memory = future_memory(group, file, present)) item["max_memory"] = *memory;
    if (const json::value* zone = group.fields.if_contains("primary_zone")) item["primary_zone"] = *zone;
    groups.push_back(std::move(item));
  }
  json::array hosts;
  for (const WantedHost& host : file.hosts) {
    json::object item{{"name", host.name}};
    if (host.drained) item["drained"] = *host.drained;
    if (host.maintenance) item["maintenance"] = *host.maintenance;
    is_needed = is_needed || host.drained == true;
    hosts.push_back(std::move(item));
  }
  if (!is_needed) return std::nullopt;
  return Request{"POST", "/placement/preview", {{"groups", groups}, {"hosts", hosts}}};
}

Result<std::vector<std::string>> take_placement(WantedGroup& group, const PresentFleet& present,
                                                const json::value& placement) {
  if (!changes_size(group, present)) {
    for (const json::value& node : present.group(group.name)->at("nodes").as_array()) {
      group.nodes.push_back({field(node, "address")});
    }
    return std::vector<std::string>();
  }
  const json::value* placed = find_by(placement.at("groups"), "name", group.name);
  if (placed == nullptr) return error("the cluster daemon chose no nodes for group {}", group.name);
  for (std::string& address : texts_in(placed->at("nodes"))) group.nodes.push_back({std::move(address)});
  return texts_in(placed->at("reasons"));
}

}  // namespace redoubt::cli
