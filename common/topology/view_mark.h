// The topology never goes back. A store that was restored from an old copy can count its way past a version that a
// node has seen, so the counters of the node's group are compared too.
#pragma once

#include <cstddef>
#include <string>

#include "common/topology/node_view.h"

namespace redoubt::topology {

// How far the topology had come, for one group.
struct ViewMark {
  FleetId fleet;
  Version version{};
  std::string group;  // Empty if only the version is known.
  Version created{};
  Epoch epoch{};
  Revision revision{};
  Version handoff{};
  Version changed{};
  std::size_t slots = 0;

  bool operator==(const ViewMark&) const = default;
};
REDOUBT_RECORD(ViewMark, fleet, version, group, created, epoch, revision, handoff, changed, slots)

ViewMark mark_of(const NodeView& view);
ViewMark mark_of(const Topology& topology, const std::string& group);

// Whether `offered` lacks something that `seen` had. Marks of different fleets say nothing of each other.
bool goes_back(const ViewMark& seen, const ViewMark& offered);
bool goes_back(const NodeView& seen, const NodeView& offered);

}  // namespace redoubt::topology
