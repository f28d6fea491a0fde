// The rules on which nodes and proxies must agree when they route a request.
#pragma once

#include <algorithm>
#include <vector>

#include "common/topology/cluster.h"
#include "common/topology/group.h"

namespace redoubt::topology {

// Slots have more than one owner, or soon may, so each request is held to one slot.
inline bool is_strict(const Cluster& cluster, const std::vector<MoveIntent>& moves) {
  return cluster.spread || std::ranges::find(moves, cluster.name, &MoveIntent::cluster) != moves.end();
}

inline bool is_offered_to_readers(const Group& group, const Node& replica) {
  return !replica.maintenance && (!group.is_sync() || group.is_in_sync(replica.member()));
}

}  // namespace redoubt::topology
