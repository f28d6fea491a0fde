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
  std::vector<Group> others;      // The cluster's other groups, with only what routing and a recovery need.
  int format = kFirstFormat;

  bool operator==(const NodeView&) const = default;
};
REDOUBT_RECORD(NodeView, fleet, version, voters, group, cluster, moves, others, format)

// For the nodes of `group`; null gives the view of a removed node.
NodeView view_for(const Topology& topology, const Group* group);

}  // namespace redoubt::topology
