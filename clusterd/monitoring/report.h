// The state of groups and nodes, from the topology, the sentinels' observations and the nodes' figures.
// Reports point into those three, so they last only until control returns to the loop.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/fleet/fleet.h"
#include "clusterd/monitoring/node_stats.h"

namespace redoubt::clusterd {

struct FleetState {
  const topology::Topology& topology;
  const Observations& observations;
  const Histories& histories;
  const std::optional<std::string>& stale_reason;
};

enum class NodeState { kUp, kSyncing, kDown, kUnknown };
enum class GroupState { kHealthy, kDegraded, kDown, kUnknown };

struct NodeReport {
  const topology::Node& node;
  bool is_primary = false;
  NodeState state = NodeState::kUnknown;
  bool in_sync = false;
  const NodeHistory* history = nullptr;         // Null, or one with figures.
  const control::NodeStatus* status = nullptr;  // The latest, however old.
  bool reachable = false;

  bool can_take_over() const {
    return !is_primary && state == NodeState::kUp && in_sync && node.priority > 0 && !node.maintenance;
  }
};

struct GroupReport {
  const topology::Group& group;
  GroupState state = GroupState::kUnknown;
  std::vector<NodeReport> nodes;

  const NodeReport& of(const topology::NodeId& node) const;
  const NodeReport& primary() const { return of(group.primary.node); }
  std::size_t in_sync_count() const;
};

GroupReport report_group(const FleetState& state, const topology::Group& group);
// The sentinel's sighting, if it is reachable.
const control::ObservedSentinel* find_live_sentinel(const FleetState& state, const topology::Voter& voter);

std::string_view to_string(NodeState state);
std::string_view to_string(GroupState state);
std::string_view severity_name(topology::Severity severity);

}  // namespace redoubt::clusterd
