#include "clusterd/health/metrics.h"

#include <fmt/format.h>

#include <algorithm>

#include "clusterd/api/json.h"
#include "clusterd/health/backup_findings.h"
#include "clusterd/health/health.h"
#include "common/base/version.h"
#include "common/http/exposition.h"

namespace redoubt::clusterd {

namespace {

using http::Exposition;
using http::label;

void add_node(Exposition& out, const std::string& group, const NodeReport& node) {
  const std::string labels = group + "," + label("node", net::to_string(node.node.address));
  out.add("node_up", "Whether the node answers the sentinels.", labels, node.is_up());
  out.add("node_primary", "Whether the topology names the node as primary.", labels, node.is_primary);
  out.add("node_in_sync", "Whether the node is in sync.", labels, node.in_sync);
  out.add("node_maintenance", "Whether the node is in maintenance.", labels, node.node.maintenance);
  out.add("node_disk_fault", "Whether the node's disk fails or hangs.", labels, node.has_disk_fault());
  out.add("node_broken_links", "Live members of its group that the node cannot reach.", labels,
          node.cannot_reach.size());
  out.add("node_kept_out", "Whether its primary keeps the replica out of the in-sync set.", labels,
          node.kept_out != nullptr);
  if (node.history == nullptr) return;
  if (!node.is_primary && node.history->lag_bytes) {
    out.add("node_lag_bytes", "How far the replica is behind its primary.", labels, *node.history->lag_bytes);
  }
  if (node.state == NodeState::kDown) return;
  const NodeStats& figures = *node.history->latest;
  out.add("node_memory_used_bytes", "Memory in use.", labels, figures.used_memory);
  out.add("node_memory_counted_bytes", "The part of that which counts against maxmemory.", labels,
          figures.counted_memory());
  out.add("node_memory_limit_bytes", "The node's maxmemory; 0 is no limit.", labels, figures.max_memory);
  out.add("node_keys", "Keys held.", labels, figures.keys);
  out.add("node_clients", "Connected clients.", labels, figures.clients);
  out.add("node_commands_total", "Commands run.", labels, figures.commands);
  out.add("node_hits_total", "Lookups that found their key.", labels, figures.hits);
  out.add("node_misses_total", "Lookups that did not.", labels, figures.misses);
  out.add("node_evictions_total", "Keys evicted.", labels, figures.evictions);
  out.add("node_leased_reads_total", "Reads answered under a lease.", labels, figures.leased_reads);
}

void add_source(Exposition& out, const std::string& labels, const GroupReport& report) {
  const SourceStatus status = report.source != nullptr ? *report.source : SourceStatus();
  if (report.group.former_source) {
    out.add("former_source_writable", "Whether the group's former source takes writes too.", labels,
            status.former_takes_writes);
  }
  if (!report.group.source || report.group.source->is_waiting()) return;
  out.add("source_up", "Whether the group follows its outside source, or is taking a copy of it.", labels,
          status.link != SourceStatus::Link::kConnecting && report.source_fault().empty() && !status.has_gaps);
  if (status.lag_bytes)
    out.add("source_lag_bytes", "How far the group was behind when its source last answered.", labels,
            *status.lag_bytes);
  if (!status.lag) return;
  out.add("source_lag_seconds", "For how long the group may have lacked a write of its source.", labels,
          std::chrono::duration<double>(*status.lag).count());
}

void add_group(Exposition& out, const GroupReport& report) {
  const topology::Group& group = report.group;
  const std::string labels = label("group", group.name);
  out.add("group_up", "Whether the group has a working primary.", labels,
          report.state == GroupState::kHealthy || report.state == GroupState::kDegraded);
  out.add("group_cut_off", "Whether the primary cannot reach live replicas that its writes need.", labels,
          report.is_cut_off());
  out.add("group_epoch", "Rises with each change of primary.", labels, number(group.epoch));
  out.add("group_nodes", "Nodes in the group.", labels, group.nodes.size());
  out.add("group_in_sync_nodes", "Nodes in sync, the primary included.", labels, report.in_sync_count());
  out.add("group_min_in_sync_nodes", "Nodes that must hold a write.", labels,
          group.is_sync() ? group.min_in_sync() : 1);
  out.add("group_failover_candidates", "Replicas that could take over now.", labels,
          std::ranges::count_if(report.nodes, &NodeReport::can_take_over));
  out.add("group_maintenance", "Whether failover is switched off.", labels, group.settings.maintenance);
  add_source(out, labels, report);
  for (const NodeReport& node : report.nodes) add_node(out, labels, node);
}

void add_hosts(Exposition& out, const HostMap& map) {
  for (const auto& [name, host] : map.hosts) {
    const std::string labels = label("host", printable(name)) + "," + label("zone", printable(host.zone));
    out.add("host_up", "Whether anything on the host answers.", labels, host.state() != HostState::kDown);
    out.add("host_maintenance", "Whether the host is in maintenance.", labels, host.mark.maintenance);
    out.add("host_drained", "Whether the host has been drained.", labels, host.mark.drained);
    out.add("host_nodes", "The host's nodes that are in groups.", labels, host.nodes.size());
    out.add("host_primaries", "The primaries among them.", labels, host.primaries());
    out.add("host_voters", "The host's sentinels that vote.", labels, host.voters);
    out.add("host_spares", "The host's spares that answer.", labels,
            std::ranges::count_if(host.spares, &HostedSpare::is_up));
    out.add("host_memory_promised_bytes", "The maxmemory of each node there, or its data if that is more.", labels,
            host.promised);
    if (host.memory > 0) out.add("host_memory_bytes", "The machine's memory.", labels, host.memory);
    out.add("host_safe_to_lose", "Whether every group and the quorum would survive the host's loss.", labels,
            host.impact.is_safe());
  }
  for (const auto& [name, zone] : map.zones) {
    const std::string labels = label("zone", printable(name));
    out.add("zone_up", "Whether anything in the zone answers.", labels, zone.state() != HostState::kDown);
    out.add("zone_safe_to_lose", "Whether every group and the quorum would survive the zone's loss.", labels,
            zone.impact.is_safe());
  }
}

void add_fleet(Exposition& out, const FleetState& state, UnixMillis now) {
  out.add("topology_version", "The version of the topology document.", "", number(state.topology.version));
  out.add("store_fault", "Whether the store takes no writes, or has gone back.", "",
          state.observations.fault.has_value());
  for (const topology::Voter& voter : state.topology.voters) {
    const std::string labels = label("sentinel", net::to_string(voter.address));
    const control::ObservedSentinel* seen = find_live_sentinel(state, voter);
    out.add("sentinel_up", "Whether the sentinel is reachable.", labels, seen != nullptr);
    if (seen == nullptr) continue;
    out.add("sentinel_slowest_sync_seconds", "The sentinel's longest disk sync in the last minute, one hiccup aside.",
            labels, std::chrono::duration<double>(seen->slowest_sync).count());
  }
  for (const topology::Cluster& cluster : state.topology.clusters) {
    for (const topology::Shard& shard : cluster.shards) {
      out.add("cluster_slots", "Slots that the group owns.",
              label("cluster", cluster.name) + "," + label("group", shard.group), shard.slots.size());
    }
  }
  out.add("jobs_active", "Jobs that have not finished.", "",
          std::ranges::count_if(state.topology.jobs, [](const topology::Job& job) { return !job.finished(); }));
  add_backup_metrics(out, state, now);
  const std::vector<Finding> findings = diagnose(
      state, now, [&](const GroupReport& report) { add_group(out, report); },
      [&](const HostMap& map) { add_hosts(out, map); });
  for (const auto severity : {topology::Severity::kWarning, topology::Severity::kCritical}) {
    out.add("health_findings", "Findings of the health report.", label("severity", severity_name(severity)),
            std::ranges::count(findings, severity, &Finding::severity));
  }
}

}  // namespace

std::string render_metrics(const FleetState& state, const DaemonCounters& counters, UnixMillis now) {
  Exposition out;
  out.add("build_info", "The daemon's release.", label("version", version()), 1);
  out.add("quorum_up", "Whether the daemon reaches a sentinel that has a majority.", "", !state.stale_reason);
  if (state.topology.version != topology::Version{}) add_fleet(out, state, now);
  for (const auto& [type, count] : counters.events) {
    out.add("events_total", "Events since the daemon started.", label("type", type), count);
  }
  out.add("webhook_delivered_total", "Events that webhooks took.", "", counters.webhooks_delivered);
  out.add("webhook_dropped_total", "Events that webhooks never took.", "", counters.webhooks_dropped);
  return out.text();
}

}  // namespace redoubt::clusterd
