#include "clusterd/monitoring/report.h"

#include <algorithm>
#include <cmath>

#include "common/control/node_condition.h"

namespace redoubt::clusterd {

namespace {

constexpr Millis kLastingMiss{1000};

NodeState state_of(const FleetState& state, const topology::Group& group, const topology::Node& node,
                   const control::ObservedNode& seen) {
  if (seen.suspicions.size() >= state.topology.quorum_of(group)) return NodeState::kDown;
  if (!seen.reachable) return seen.suspicions.empty() ? NodeState::kUnknown : NodeState::kDown;
  if (!seen.status) return NodeState::kUnknown;
  const control::NodeStatus& status = *seen.status;
  const bool current = group.stock || (status.epoch >= group.epoch && status.run == node.run);
  if (node.id != group.primary.node) {
    const bool following = current && status.role == control::NodeRole::kReplica && status.link_up;
    return following ? NodeState::kUp : NodeState::kSyncing;
  }
  if (!group.stock && status.run != group.primary.run) return NodeState::kDown;  // It has restarted.
  return current && status.role == control::NodeRole::kPrimary ? NodeState::kUp : NodeState::kSyncing;
}

GroupState state_of(const GroupReport& report) {
  if (report.primary().state == NodeState::kDown) return GroupState::kDown;
  if (report.primary().state == NodeState::kUnknown) return GroupState::kUnknown;
  if (report.primary().has_disk_fault() || report.is_cut_off()) return GroupState::kDegraded;
  const bool has_gaps = report.group.source && report.source != nullptr && report.source->has_gaps;
  if (!report.source_fault().empty() || has_gaps) return GroupState::kDegraded;
  const auto well = [](const NodeReport& node) { return node.state == NodeState::kUp && node.in_sync; };
  return std::ranges::all_of(report.nodes, well) ? GroupState::kHealthy : GroupState::kDegraded;
}

// Members miss a node that has stopped sooner than the sentinels do. So a link is blamed only if the node at its other
// end has answered the daemon meanwhile, or would have been found down by now.
bool is_link_broken(const FleetState& state, const topology::Group& group, const NodeReport& from,
                    const NodeReport& to) {
  const auto reported = state.observations.misses.find(from.node.id);
  if (reported == state.observations.misses.end() || !reported->second.contains(to.node.id)) return false;
  if (!from.is_live() || !to.is_live() || to.status->loading) return false;
  const MissSpan& span = reported->second.at(to.node.id);
  const bool has_answered = to.history != nullptr && to.history->latest->at > span.first + kLastingMiss / 2;
  return span.last - span.first >= kLastingMiss + (has_answered ? Millis(0) : group.settings.down_after);
}

void note_faults(const FleetState& state, GroupReport& report) {
  const NodeReport& primary = report.primary();
  for (NodeReport& node : report.nodes) {
    for (const NodeReport& other : report.nodes) {
      if (is_link_broken(state, report.group, node, other) || is_link_broken(state, report.group, other, node))
        node.cannot_reach.push_back(other.node.id);
    }
    if (!primary.is_live() || !node.is_live() || node.in_sync) continue;
    const auto found = std::ranges::find(primary.status->keeps_out, node.node.id, &control::Exclusion::node);
    if (found != primary.status->keeps_out.end()) node.kept_out = &*found;
  }
}

}  // namespace

std::optional<std::int64_t> NodeReport::ops_per_second() const {
  if (history == nullptr || history->samples.empty() || state == NodeState::kDown) return std::nullopt;
  return std::lround(history->samples.back().ops_per_second);
}

const NodeReport& GroupReport::of(const topology::NodeId& node) const {
  const auto found = std::ranges::find_if(nodes, [&](const NodeReport& each) { return each.node.id == node; });
  REDOUBT_CHECK(found != nodes.end());
  return *found;
}

// By its port, since it may be known here by a name, or call from another of its addresses.
bool GroupReport::is_followed_by_former_source() const {
  const NodeHistory* history = primary().history;
  if (!group.former_source || group.former_source->state != topology::FormerSource::State::kFollowing ||
      history == nullptr)
    return false;
  const std::string port = ':' + std::to_string(group.former_source->source.address.port);
  return std::ranges::any_of(history->latest->online_replicas,
                             [&](const std::string& replica) { return replica.ends_with(port); });
}

std::string_view GroupReport::source_fault() const {
  if (!group.source || group.source->is_waiting()) return "";
  if (primary().is_live() && !primary().status->fault.empty()) return primary().status->fault;
  return source != nullptr ? std::string_view(source->cause) : "";
}

std::size_t GroupReport::in_sync_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(nodes, &NodeReport::in_sync));
}

std::int64_t GroupReport::ops_per_second() const {
  std::int64_t total = 0;
  for (const NodeReport& node : nodes) total += node.state == NodeState::kUp ? node.ops_per_second().value_or(0) : 0;
  return total;
}

std::uint64_t GroupReport::data_size() const {
  const NodeHistory* history = primary().history;
  return history != nullptr ? static_cast<std::uint64_t>(std::max<std::int64_t>(0, history->latest->counted_memory()))
                            : 0;
}

std::uint64_t GroupReport::footprint_of(const NodeReport& node) const {
  return std::max(node.status != nullptr ? node.status->memory_limit : 0, data_size());
}

bool GroupReport::is_cut_off() const {
  if (!group.is_sync() || group.source || primary().cannot_reach.empty()) return false;
  // Once the sentinels have dropped those replicas, the primary misses no one who is in sync.
  return in_sync_count() < group.min_in_sync() || control::is_cut_off(group, *primary().status);
}

std::vector<topology::Successor> GroupReport::successors(topology::Occasion occasion) const {
  const control::NodeStatus* leader = primary().status;
  std::vector<topology::NodeCondition> conditions;
  conditions.reserve(nodes.size());
  for (const NodeReport& each : nodes) {
    const control::NodeStatus* status = each.reachable ? each.status : nullptr;
    topology::NodeCondition& condition = conditions.emplace_back(control::condition_of(group, each.node, status));
    condition.suspected = each.state == NodeState::kDown;
    condition.host_load = each.host_load;
    condition.would_evict = status != nullptr && leader != nullptr && control::would_evict(*status, *leader);
  }
  return topology::rank_successors(group, conditions, occasion);
}

GroupReport report_group(const FleetState& state, const topology::Group& group) {
  GroupReport report{group};
  report.nodes.reserve(group.nodes.size());
  for (const topology::Node& node : group.nodes) {
    NodeReport entry{node, node.id == group.primary.node};
    const auto seen = state.observations.nodes.find(node.id);
    if (seen != state.observations.nodes.end()) entry.state = state_of(state, group, node, seen->second);
    entry.in_sync =
        group.is_sync() || entry.is_primary ? group.is_in_sync(node.member()) : entry.state == NodeState::kUp;
    if (!group.is_sync() && node.out_of_touch) entry.in_sync = false;
    if (seen != state.observations.nodes.end() && seen->second.status) {
      entry.status = &*seen->second.status;
      entry.reachable = seen->second.reachable;
    }
    if (const auto load = state.observations.primaries.find(node.host()); load != state.observations.primaries.end()) {
      entry.host_load = load->second - (node.host() == group.primary_node().host() ? 1 : 0);
    }
    const auto history = state.histories.find(node.id);
    if (history != state.histories.end() && history->second.latest) entry.history = &history->second;
    report.nodes.push_back(entry);
  }
  if (state.sources != nullptr && (group.source || group.former_source)) {
    if (const auto found = state.sources->find(group.name); found != state.sources->end())
      report.source = &found->second;
  }
  note_faults(state, report);
  report.state = state_of(report);
  std::size_t rank = 0;
  for (const topology::Successor& successor : report.successors(topology::Occasion::kFailover)) {
    NodeReport& entry = report.nodes[static_cast<std::size_t>(successor.node - group.nodes.data())];
    entry.objection = successor.objection;
    if (successor.is_eligible()) entry.rank = ++rank;
  }
  return report;
}

const control::ObservedSentinel* find_live_sentinel(const FleetState& state, const topology::Voter& voter) {
  const auto found = std::ranges::find(state.observations.sentinels, voter.id, &control::ObservedSentinel::id);
  return found != state.observations.sentinels.end() && found->reachable ? &*found : nullptr;
}

std::string_view to_string(NodeState state) {
  constexpr std::string_view kNames[] = {"up", "syncing", "down", "unknown"};
  return kNames[static_cast<int>(state)];
}

std::string_view to_string(GroupState state) {
  constexpr std::string_view kNames[] = {"healthy", "degraded", "down", "unknown"};
  return kNames[static_cast<int>(state)];
}

std::string_view severity_name(topology::Severity severity) {
  constexpr std::string_view kNames[] = {"info", "warning", "critical"};
  return kNames[static_cast<int>(severity)];
}

}  // namespace redoubt::clusterd
