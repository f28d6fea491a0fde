#include "common/topology/node_view.h"

#include <tuple>

#include "common/topology/handoffs.h"

namespace redoubt::topology {

Group outline_of(const Group& group) {
  Group outline{.name = group.name,
                .epoch = group.epoch,
                .primary = group.primary,
                .nodes = group.nodes,
                .settings = {.durability = group.settings.durability},
                .handoff = group.handoff,
                .created = group.created};
  for (const Node& node : group.nodes) {
    if (group.is_in_sync(node.member())) outline.in_sync.push_back(node.member());
  }
  return outline;
}

std::vector<SentinelId> voter_ids(const Topology& topology) {
  std::vector<SentinelId> ids;
  ids.reserve(topology.voters.size());
  for (const Voter& voter : topology.voters) ids.push_back(voter.id);
  return ids;
}

std::vector<MoveIntent> moves_of(const Topology& topology, const std::string& group) {
  std::vector<MoveIntent> moves;
  for (const MoveIntent& move : topology.moves) {
    if (move.source == group || move.target == group) moves.push_back(move);
  }
  return moves;
}

NodeView view_for(const Topology& topology, const Group* group) {
  NodeView view{
      .fleet = topology.fleet, .version = topology.version, .voters = voter_ids(topology), .format = topology.format};
  if (group == nullptr) return view;
  view.group = *group;
  const Cluster* cluster = cluster_of(topology, *group);
  if (cluster == nullptr) return view;
  view.cluster = *cluster;
  view.moves = moves_of(topology, group->name);
  for (const Shard& shard : cluster->shards) {
    const Group* other = topology.groups.find(shard.group);
    if (other != nullptr && other->name != group->name) view.others.put(outline_of(*other));
  }
  return view;
}

bool have_same_own_part(const NodeView& a, const NodeView& b) {
  if (!a.group || !a.cluster || !b.group || !b.cluster) return false;
  const auto part = [](const NodeView& view) {
    const Cluster& cluster = *view.cluster;
    return std::tie(view.fleet, view.format, view.voters, view.group, view.moves, cluster.name, cluster.created,
                    cluster.spread, cluster.node_settings);
  };
  return part(a) == part(b) && slots_of(*a.group, &*a.cluster) == slots_of(*b.group, &*b.cluster);
}

}  // namespace redoubt::topology
