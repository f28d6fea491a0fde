// The state of groups and nodes, from the topology, the sentinels' observations and the nodes' figures.
// Reports point into those three, so they last only until control returns to the loop.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clusterd/fleet/fleet.h"
#include "clusterd/monitoring/backup_status.h"
#include "clusterd/monitoring/certificate_report.h"
#include "clusterd/monitoring/node_stats.h"
#include "clusterd/monitoring/source_status.h"
#include "common/topology/promotion.h"

namespace redoubt::clusterd {

namespace placement {
struct Outlook;
}

struct FleetState {
  const topology::Topology& topology;
  const Observations& observations;
  const Histories& histories;
  const std::optional<std::string>& stale_reason;
  std::span<const CertificateReport> certificates = {};
  const placement::Outlook* outlook = nullptr;  // What repair last made of the fleet.
  const SourceStatuses* sources = nullptr;
  const BackupOutlook* backups = nullptr;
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
  std::size_t host_load = 0;  // See NodeCondition.
  // For a failover now: its place among the eligible nodes, from 1, or else why it is ruled out.
  std::optional<std::size_t> rank;
  std::optional<topology::Objection> objection;
  // The live members with which its link has been broken for a while, whichever of the two says so.
  std::vector<topology::NodeId> cannot_reach;
  const control::Exclusion* kept_out = nullptr;  // Of the in-sync set, by its primary.

  bool is_up() const { return state == NodeState::kUp || state == NodeState::kSyncing; }
  std::optional<std::int64_t> ops_per_second() const;
  bool can_take_over() const { return rank.has_value(); }
  // It answers in its recorded run, so `status` is of the present.
  bool is_live() const { return reachable && state != NodeState::kDown && status->run == node.run; }
  bool has_disk_fault() const { return is_live() && (status->disk_failing || status->disk_hung); }
};

struct GroupReport {
  const topology::Group& group;
  GroupState state = GroupState::kUnknown;
  std::vector<NodeReport> nodes;
  const SourceStatus* source = nullptr;  // Of its source, or of its former one.

  bool is_followed_by_former_source() const;
  std::string_view source_fault() const;  // Why it is not following its source, if it is not.
  const NodeReport& of(const topology::NodeId& node) const;
  const NodeReport& primary() const { return of(group.primary.node); }
  std::size_t in_sync_count() const;
  std::int64_t ops_per_second() const;  // Of the nodes that are up.
  std::uint64_t data_size() const;      // The primary's, as it counts against maxmemory.
  // The memory that a node is promised on its host: its maxmemory, or the group's data if that is more.
  std::uint64_t footprint_of(const NodeReport& node) const;
  // Writes need replicas that are alive, and that the primary cannot reach.
  bool is_cut_off() const;
  std::vector<topology::Successor> successors(topology::Occasion occasion) const;
};

GroupReport report_group(const FleetState& state, const topology::Group& group);
// The sentinel's sighting, if it is reachable.
const control::ObservedSentinel* find_live_sentinel(const FleetState& state, const topology::Voter& voter);

std::string_view to_string(NodeState state);
std::string_view to_string(GroupState state);
std::string_view severity_name(topology::Severity severity);

}  // namespace redoubt::clusterd
