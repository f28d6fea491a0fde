#include "common/topology/handoffs.h"

#include <set>

namespace redoubt::topology {
namespace {

// The groups whose slots differ, and those that are in only one of the two. Shards seldom change their place.
void add_handed_over(const Cluster& before, const Cluster& after, std::set<std::string>& groups) {
  for (std::size_t i = 0; i < std::max(before.shards.size(), after.shards.size()); ++i) {
    if (i < before.shards.size() && i < after.shards.size() && before.shards[i] == after.shards[i]) continue;
    for (const Cluster* cluster : {&before, &after}) {
      if (i < cluster->shards.size()) groups.insert(cluster->shards[i].group);
    }
  }
}

void stamp_handoffs(const Topology& before, Topology& after) {
  std::set<std::string> concerned;
  std::vector<std::string> removed;
  // The first format kept no stamps, so its end stands for every handoff that a node may have missed.
  const bool is_upgrade = !before.is_upgraded();
  for (const Group& group : after.groups.changed_since(is_upgrade ? Table<Group>() : before.groups, removed))
    concerned.insert(group.name);
  for (const Cluster& cluster : after.clusters.changed_since(before.clusters, removed)) {
    const Cluster* old = before.clusters.find(cluster.name);
    add_handed_over(old != nullptr ? *old : Cluster{}, cluster, concerned);
    if (old == nullptr) after.clusters.edit(cluster.name)->created = after.version;
  }
  for (const std::string& name : concerned) {
    const Group* old = before.groups.find(name);
    const Group* group = after.groups.find(name);
    if (old == nullptr || group == nullptr) continue;
    const bool same = group->cluster == old->cluster && group->former_cluster == old->former_cluster &&
                      slots_of(*group, cluster_of(after, *group)) == slots_of(*old, cluster_of(before, *old));
    if (!same || is_upgrade) after.groups.edit(name)->handoff = after.version;
  }
}

}  // namespace

SlotSet slots_of(const Group& group, const Cluster* cluster) {
  if (cluster == nullptr) return SlotSet::all();
  const Shard* shard = cluster->find_shard(group.name);
  return shard != nullptr ? shard->slots : SlotSet();
}

const Cluster* cluster_of(const Topology& topology, const Group& group) {
  return topology.clusters.find(group.cluster.empty() ? group.former_cluster : group.cluster);
}

void stamp_changes(const Topology& before, Topology& after) {
  if (!after.is_upgraded()) return;
  if (!before.is_upgraded() || before.clusters != after.clusters) stamp_handoffs(before, after);
  std::vector<std::string> removed;
  for (const Group& group : after.groups.changed_since(before.groups, removed))
    after.groups.edit(group.name)->changed = after.version;
}

}  // namespace redoubt::topology
