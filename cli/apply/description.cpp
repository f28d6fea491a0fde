#include "cli/apply/description.h"

#include <algorithm>
#include <utility>

#include "cli/apply/source_difference.h"
#include "cli/commands/backup_policy.h"
#include "cli/commands/node_settings.h"
#include "common/topology/group.h"

namespace redoubt::cli {

namespace {

WantedSettings stored_settings(const json::value* shown) {
  WantedSettings settings;
  const json::object* stored = shown != nullptr ? stored_in(*shown) : nullptr;
  if (stored == nullptr) return settings;
  for (const auto& entry : *stored) settings[entry.key()] = text_of(entry.value());
  return settings;
}

WantedBackup describe_backup(const json::value& now) {
  const json::value* policy = backup_policy_of(now);
  return policy != nullptr ? WantedBackup(*policy) : std::nullopt;
}

// In a file, a copied value would become the follower's own, and no longer change with the source's.
template <typename Wanted>
void describe_source(Wanted& wanted, const json::value& now, const PresentFleet& present) {
  if (!follows(&now)) return;
  wanted.source = source_of(now, present);
  std::erase_if(wanted.settings, [](const auto& setting) { return is_copied_setting(setting.first); });
}

WantedGroup describe_group(const json::value& now, const PresentFleet& present, Naming naming) {
  WantedGroup group{.name = field(now, "name"), .fields = notable_fields(now, present.sentinel_count())};
  group.settings = stored_settings(present.settings_of_group(group.name));
  if (now.at("cluster").is_null()) {
    describe_source(group, now, present);
    group.backup = describe_backup(now);
  }
  bool is_placeable = true;
  for (const json::value& each : now.at("nodes").as_array()) {
    WantedNode node{field(each, "address")};
    if (each.at("priority") != topology::kDefaultPriority) node.fields["priority"] = each.at("priority");
    if (has_flag(each, "maintenance")) node.fields["maintenance"] = true;
    is_placeable = is_placeable && node.fields.empty() && has_flag(each, "announces");
    group.nodes.push_back(std::move(node));
  }
  if (naming == Naming::kSizes || (naming == Naming::kAuto && is_placeable)) {
    group.nodes.clear();
    group.size = size_of(now);
  }
  return group;
}

// Takes the cluster's groups out of `groups` if a count of shards says all that their entries do.
void fold_shards(WantedCluster& cluster, std::vector<WantedGroup>& groups) {
  const auto is_member = [&](const WantedGroup& group) { return std::ranges::count(cluster.groups, group.name) > 0; };
  const WantedGroup first = *std::ranges::find_if(groups, is_member);
  const auto is_unusual = [&](const WantedGroup& group) {
    return is_member(group) &&
           (group.size == 0 || group.size != first.size || group.fields != first.fields || !group.settings.empty());
  };
  if (std::ranges::any_of(groups, is_unusual)) return;
  std::erase_if(groups, is_member);
  cluster.shards = std::exchange(cluster.groups, {}).size();
  cluster.size = first.size;
  cluster.fields = first.fields;
}

}  // namespace

FleetFile describe_fleet(const PresentFleet& present, Naming naming) {
  FleetFile file;
  for (const json::value& sentinel : present.topology.at("sentinels").as_array()) {
    if (naming == Naming::kAddresses) file.sentinels.push_back(field(sentinel, "address"));
  }
  for (const json::value& now : present.hosts.as_array()) {
    WantedHost host{field(now, "name")};
    if (has_flag(now, "drained")) host.drained = true;
    if (has_flag(now, "maintenance")) host.maintenance = true;
    if (host.drained || host.maintenance) file.hosts.push_back(std::move(host));
  }
  for (const json::value& now : present.topology.at("groups").as_array()) {
    file.groups.push_back(describe_group(now, present, naming));
  }
  for (const json::value& now : present.topology.at("clusters").as_array()) {
    WantedCluster cluster{.name = field(now, "name"), .groups = texts_in(now.at("groups"))};
    cluster.settings = stored_settings(present.settings_of_cluster(cluster.name));
    describe_source(cluster, now, present);
    cluster.backup = describe_backup(now);
    cluster.rebalance = std::ranges::all_of(
        cluster.groups, [&](const std::string& group) { return find_by(now.at("slots"), "group", group) != nullptr; });
    fold_shards(cluster, file.groups);
    file.clusters.push_back(std::move(cluster));
  }
  return file;
}

}  // namespace redoubt::cli
