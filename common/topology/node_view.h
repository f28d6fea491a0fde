// The part of the topology that a node receives. A node applies only a higher version, and may skip some.
#pragma once

#include <optional>
#include <vector>

#include "common/topology/topology.h"

namespace redoubt::topology {

struct NodeView {
  FleetId fleet;
  Version version{};
  std::vector<SentinelId> voters;
  std::optional<Group> group;  // Nothing for a node that has been removed: it gives up its role.
  std::optional<Cluster> cluster;
  std::vector<MoveIntent> moves;  // Those that this group takes part in.
  Table<Group> others;            // The outlines of the cluster's other groups.
  int format = kFirstFormat;
  std::uint64_t digest = 0;  // Of the cluster's map, if a MapChange made this view. Only then can another change it.

  bool operator==(const NodeView&) const = default;
};
REDOUBT_RECORD(NodeView, fleet, version, voters, group, cluster, moves, others, format, digest)

// What other groups' nodes need of a group, for routing and for a recovery.
Group outline_of(const Group& group);
std::vector<SentinelId> voter_ids(const Topology& topology);
std::vector<MoveIntent> moves_of(const Topology& topology, const std::string& group);

// For the nodes of `group`; null gives the view of a removed node.
NodeView view_for(const Topology& topology, const Group* group);

// Whether two views of a cluster's node differ in nothing but their version and what they say of other groups.
bool have_same_own_part(const NodeView& a, const NodeView& b);

}  // namespace redoubt::topology
