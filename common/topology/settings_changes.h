// The node settings of groups and clusters. A group's own value outranks its cluster's.
#pragma once

#include <string>
#include <vector>

#include "common/topology/node_settings.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Cluster;
struct Draft;
struct Group;

// Names a group or a cluster. A cluster's change also removes its groups' own values of those names, so that it
// reaches every node.
struct ChangeNodeSettings {
  std::string group;
  std::string cluster;
  NodeSettings set;
  std::vector<std::string> remove;
};
REDOUBT_RECORD(ChangeNodeSettings, group, cluster, set, remove)

Verdict edit(Draft& draft, const ChangeNodeSettings& change);

// What the group's nodes run with. `cluster` is null, or the one that the group is in or has left.
NodeSettings settings_in_force(const Group& group, const Cluster* cluster);
// A group that joins takes the cluster's values in place of its own.
void take_cluster_settings(Group& group, const Cluster& cluster);
// A group that is about to leave makes the cluster's values its own, since its data may need them.
void keep_cluster_settings(Group& group, const Cluster& cluster);

}  // namespace redoubt::topology
