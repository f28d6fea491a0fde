#include "common/topology/handoffs.h"

namespace redoubt::topology {
namespace {

void stamp_handoffs(const Topology& before, Topology& after) {
  for (const Cluster& cluster : Table<Cluster>(after.clusters)) {
    if (before.clusters.find(cluster.name) == nullptr) after.clusters.edit(cluster.name)->created = after.version;
  }
  for (const Group& old : before.groups) {
    const Group* group = after.groups.find(old.name);
    if (group == nullptr) continue;
    const bool same = group->cluster == old.cluster && group->former_cluster == old.former_cluster &&
                      slots_of(*group, cluster_of(after, *group)) == slots_of(old, cluster_of(before, old));
    // The first format kept no stamps, so its end stands for every handoff that a node may have missed.
    if (!same || !before.is_upgraded()) after.groups.edit(old.name)->handoff = after.version;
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
