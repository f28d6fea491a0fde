#include "common/topology/settings_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

constexpr std::size_t kMostSettings = 256;
constexpr std::size_t kLongestName = 64;
constexpr std::size_t kLongestValue = 1024;

void put(NodeSettings& settings, const NodeSetting& setting) {
  const auto place = std::ranges::lower_bound(settings, setting.name, {}, &NodeSetting::name);
  if (place != settings.end() && place->name == setting.name) {
    *place = setting;
  } else {
    settings.insert(place, setting);
  }
}

void erase(NodeSettings& settings, const std::string& name) {
  std::erase_if(settings, [&](const NodeSetting& each) { return each.name == name; });
}

Verdict check_setting_name(const std::string& name) {
  const auto allowed = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; };
  if (!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, allowed)) return {};
  return invalid("settings", "a setting's name is 1 to {} small letters, digits or hyphens", kLongestName);
}

std::optional<std::string> value_in(const NodeSettings& settings, const std::string& name) {
  const auto found = std::ranges::find(settings, name, &NodeSetting::name);
  return found != settings.end() ? std::optional(found->value) : std::nullopt;
}

Verdict update(NodeSettings& settings, const ChangeNodeSettings& change) {
  for (const std::string& name : change.remove) erase(settings, name);
  for (const NodeSetting& setting : change.set) {
    if (setting.value.size() > kLongestValue) {
      return invalid("settings", "the value of {} is longer than {} bytes", setting.name, kLongestValue);
    }
    put(settings, setting);
  }
  if (settings.size() > kMostSettings) return invalid("settings", "at most {} settings are kept", kMostSettings);
  return {};
}

}  // namespace

Verdict edit(Draft& draft, const ChangeNodeSettings& change) {
  TRY(draft.check_upgraded());
  std::vector<std::string> names = change.remove;
  for (const NodeSetting& setting : change.set) names.push_back(setting.name);
  for (const std::string& name : names) TRY(check_setting_name(name));
  Alterations changes;
  const auto update_and_note = [&](NodeSettings& settings) -> Verdict {
    const NodeSettings before = settings;
    TRY(update(settings, change));
    for (const std::string& name : names) note_change(changes, name, value_in(before, name), value_in(settings, name));
    return {};
  };
  if (change.cluster.empty()) {
    Group* group = TRY(draft.edit_group(change.group));
    if (group->stock) return conflict("group '{}' is made of stock servers", group->name);
    TRY(update_and_note(group->node_settings));
  } else {
    Cluster* cluster = draft.clusters.edit(change.cluster);
    if (cluster == nullptr) return not_found("there is no cluster named '{}'", change.cluster);
    TRY(update_and_note(cluster->node_settings));
    for (const Shard& shard : cluster->shards) {
      Group* group = TRY(draft.edit_group(shard.group));
      for (const std::string& name : names) {
        // The groups' own values go too. One of them stands for all, since a cluster can have a thousand.
        if (std::ranges::count(changes, name, &Alteration::field) == 0) {
          const std::optional<std::string> own = value_in(group->node_settings, name);
          const std::optional<std::string> shared = value_in(cluster->node_settings, name);
          if (own) note_change(changes, name, own, shared);
        }
        erase(group->node_settings, name);
      }
    }
  }
  if (changes.empty()) return {};
  const std::string owner = change.cluster.empty() ? "group " + change.group : "cluster " + change.cluster;
  draft.record({.kind = "node_settings_changed",
                .message = fmt::format("The node settings of {} were changed: {}.", owner, describe(changes)),
                .group = change.group,
                .cluster = change.cluster,
                .changes = changes});
  return {};
}

NodeSettings settings_in_force(const Group& group, const Cluster* cluster) {
  if (cluster == nullptr || group.cluster != cluster->name) return group.node_settings;
  NodeSettings settings = cluster->node_settings;
  for (const NodeSetting& own : group.node_settings) put(settings, own);
  return settings;
}

void take_cluster_settings(Group& group, const Cluster& cluster) {
  for (const NodeSetting& setting : cluster.node_settings) erase(group.node_settings, setting.name);
}

void keep_cluster_settings(Group& group, const Cluster& cluster) {
  group.node_settings = settings_in_force(group, &cluster);
}

}  // namespace redoubt::topology
