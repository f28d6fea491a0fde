// A group gains and loses slots only in a handoff, which is stamped with the version that made it. A node takes no
// view that gives its group other slots without a newer stamp, so a topology that has gone back makes it drop nothing.
#pragma once

#include "common/topology/topology.h"

namespace redoubt::topology {

// `cluster` is the one that the group is in or was drained from. With none, the group has every slot.
SlotSet slots_of(const Group& group, const Cluster* cluster);
const Cluster* cluster_of(const Topology& topology, const Group& group);

// Part of every change: stamps the groups that differ from those in `before`, or whose slots do, and the clusters that
// are new.
void stamp_changes(const Topology& before, Topology& after);

}  // namespace redoubt::topology
