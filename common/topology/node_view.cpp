#include "common/topology/node_view.h"

namespace redoubt::topology {

NodeView view_for(const Topology& topology, const Group* group) {
  NodeView view{.fleet = topology.fleet, .version = topology.version, .format = topology.format};
  for (const Voter& voter : topology.voters) view.voters.push_back(voter.id);
  if (group == nullptr) return view;
  view.group = *group;
  const Cluster* cluster = topology.clusters.find(group->cluster.empty() ? group->former_cluster : group->cluster);
  if (cluster == nullptr) return view;
  view.cluster = *cluster;
  for (const MoveIntent& move : topology.moves) {
    if (move.source == group->name || move.target == group->name) view.moves.push_back(move);
  }
  for (const Shard& shard : cluster->shards) {
    const Group* other = topology.groups.find(shard.group);
    if (other == nullptr || other->name == group->name) continue;
    view.others.push_back({.name = other->name,
                           .epoch = other->epoch,
                           .primary = other->primary,
                           .nodes = other->nodes,
                           .in_sync = other->in_sync,
                           .settings = {.durability = other->settings.durability},
                           .handoff = other->handoff,
                           .created = other->created});
  }
  return view;
}

}  // namespace redoubt::topology
