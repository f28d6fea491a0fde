#include "cli/commands/tables.h"

#include <algorithm>

#include "cli/commands/backup_policy.h"
#include "cli/commands/group_settings.h"
#include "cli/commands/sources.h"

namespace redoubt::cli {

namespace {

std::string state_of(const json::value& item) {
  return field(item, "state") + (item.at("maintenance").as_bool() ? ", maintenance" : "");
}

std::string share_in_sync(const json::value& nodes) {
  const auto in_sync = [](const json::value& node) { return node.at("in_sync").as_bool(); };
  return fmt::format("{}/{}", std::ranges::count_if(nodes.as_array(), in_sync), nodes.as_array().size());
}

std::string promotion_of(const json::value& node) {
  const json::value* promotion = node.as_object().if_contains("promotion");  // The daemon of 0.1.0 gives none.
  if (promotion == nullptr || node.at("role") == "primary") return "-";
  if (promotion->at("eligible").as_bool()) return "rank " + field(*promotion, "rank");
  return "no: " + field(*promotion, "reason");
}

// The daemon of 0.1.0 gives no host or zone.
std::string field_if_any(const json::value& item, std::string_view name) {
  return item.as_object().contains(name) ? field(item, name) : "-";
}

const Column kHostColumn{"HOST", "", [](const json::value& item) { return field_if_any(item, "host"); }};
const Column kZoneColumn{"ZONE", "", [](const json::value& item) { return field_if_any(item, "zone"); }};

std::string slots_of(const json::value& range) {
  return range.at("first") == range.at("last") ? field(range, "first")
                                               : fmt::format("{}-{}", field(range, "first"), field(range, "last"));
}

void print_backup_policy(const json::value& whole, std::string_view heading) {
  const json::value* policy = backup_policy_of(whole);
  if (policy != nullptr) print_line(fmt::format("{}: {}", heading, describe_backup_policy(*policy)));
}

}  // namespace

std::vector<Column> group_columns() {
  return {{"GROUP", "name"},
          {"STATE", "", state_of},
          {"PRIMARY", "primary"},
          {"IN SYNC", "nodes", share_in_sync},
          {"DURABILITY", "durability"},
          {"EPOCH", "epoch"},
          {"CLUSTER", "cluster"}};
}

std::vector<Column> node_columns() {
  return {{"NODE", "address"},
          {"GROUP", "group"},
          {"ROLE", "role"},
          {"STATE", "", state_of},
          {"IN SYNC", "in_sync", as_yes_no},
          {"LAG", "lag_bytes", as_bytes},
          {"PRIORITY", "priority"},
          {"KEYS", "keys"},
          {"MEMORY", "used_memory", as_bytes},
          {"OPS/S", "ops_per_second"},
          kHostColumn,
          kZoneColumn,
          {"PROMOTION", "", promotion_of}};
}

std::vector<Column> sentinel_columns() {
  return {{"SENTINEL", "address"}, {"STATE", "state"}, {"ID", "id"}, kHostColumn, kZoneColumn};
}

void print_group(const json::value& group) {
  print_line(fmt::format("Group {}: {}; {}, epoch {}{}", field(group, "name"), state_of(group),
                         field(group, "durability"), field(group, "epoch"), describe_settings(group)));
  print_backup_policy(group, group.at("cluster").is_null() ? "Backups" : "Backups, with its cluster");
  print_sources(group);
  print_table(group.at("nodes").as_array(), node_columns());
  const json::value* proxies = group.as_object().if_contains("proxies");
  if (proxies == nullptr || proxies->as_array().empty()) return;
  print_line();
  print_table(proxies->as_array(),
              {{"PROXY", "name"}, {"FROM", "address"}, {"NODE", "node"}, {"CONNECTIONS", "channels"}});
}

void print_cluster(const json::value& cluster) {
  json::array rows;
  for (const json::value& group : cluster.at("groups").as_array()) {
    std::int64_t count = 0;
    json::array ranges;
    for (const json::value& range : cluster.at("slots").as_array()) {
      if (range.at("group") != group) continue;
      count += range.at("last").as_int64() - range.at("first").as_int64() + 1;
      ranges.emplace_back(slots_of(range));
    }
    rows.push_back(json::object{{"group", group}, {"count", count}, {"ranges", ranges}});
  }
  print_line("Cluster " + field(cluster, "name"));
  print_backup_policy(cluster, "Backups");
  if (cluster.as_object().contains("source"))
    print_line(fmt::format("It copies the cluster of {} until its cut-over.", field(cluster, "source")));
  print_table(rows, {{"GROUP", "group"}, {"SLOTS", "count"}, {"RANGES", "ranges", as_words}});
  for (const json::value& move : cluster.at("moves").as_array()) {
    print_line(fmt::format("Moving {} from {} to {}", field(move, "slots"), field(move, "from"), field(move, "to")));
  }
}

}  // namespace redoubt::cli
