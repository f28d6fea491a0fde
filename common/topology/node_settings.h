// Settings, as CONFIG SET takes them, that the topology keeps for every node of a group or cluster.
#pragma once

#include <string>
#include <vector>

#include "common/topology/record.h"

namespace redoubt::topology {

struct NodeSetting {
  std::string name;
  std::string value;

  bool operator==(const NodeSetting&) const = default;
};
REDOUBT_RECORD(NodeSetting, name, value)

using NodeSettings = std::vector<NodeSetting>;  // Sorted by name.

}  // namespace redoubt::topology
