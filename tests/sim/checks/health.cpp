#include "tests/sim/checks/health.h"

#include <algorithm>
#include <map>

#include "server/fleet/membership/status_report.h"
#include "server/fleet/proxies/sessions.h"

namespace redoubt::sim {
namespace {

bool has_map_of(const topology::NodeView& view, const Topology& topology) {
  const topology::NodeView wanted = view_for(topology, topology.groups.find(view.group->name));
  return wanted.cluster && view.others == wanted.others && view.moves == wanted.moves &&
         std::ranges::is_permutation(view.cluster->shards, wanted.cluster->shards);
}

std::map<server::SessionId, std::uint64_t> last_requests_on_record(const NodeHost& host) {
  std::map<server::SessionId, std::uint64_t> all;
  for (const auto& [id, session] : host.node().sessions.table().sessions()) all[id] = session->last();
  return all;
}

std::string ailment_of_node(const NodeHost& host, const NodeHost& primary, const Topology& topology, const Group& group,
                            const topology::Node& listed) {
  const control::NodeStatus status = host.node().status.current();
  const topology::NodeView* view = host.node().membership.view();
  if (status.run != listed.run) return "is not recorded in its present run";
  if (view == nullptr || !view->group || view->group->changed != group.changed) return "has an old view";
  if (view->cluster && !has_map_of(*view, topology)) return "has an old map";
  if (group.is_sync() && !group.is_in_sync(listed.member())) return "is out of sync: " + status.fault;
  if (&host == &primary) return status.role == control::NodeRole::kPrimary ? "" : "is not the primary";
  if (!status.link_up) return "does not follow: " + status.fault;
  if (status.position != primary.node().status.current().position) return "is behind";
  for (std::size_t key = 0; key < kKeys; ++key) {
    if (host.value_of(key_name(key)) != primary.value_of(key_name(key)))
      return "has other data at its primary's position";
  }
  if (last_requests_on_record(host) != last_requests_on_record(primary)) return "has other sessions than its primary";
  return "";
}

std::string ailment_of_group(Fleet& fleet, const TopologyWatch& watch, const Group& group) {
  if (group.nodes.size() != fleet.scenario.nodes_per_group) return group.name + " has too few nodes, or too many";
  if (group.switchover) return group.name + " has a switchover left behind";
  const NodeHost& primary = *watch.primary_of(&group);
  if (!primary.node().membership.role().is_primary()) return group.name + " has no primary";
  for (const topology::Node& listed : group.nodes) {
    const std::string ailment =
        ailment_of_node(fleet.host_at(listed.address), primary, watch.topology(), group, listed);
    if (!ailment.empty()) return listed.address.host + " " + ailment;
  }
  for (std::size_t key = 0; key < kKeys && fleet.scenario.clustered; ++key) {
    if (watch.owner_of(key) == &group || primary.value_of(key_name(key)).empty()) continue;
    return group.name + " keeps a key of another group";
  }
  return "";
}

}  // namespace

bool voters_are_settled(const Fleet& fleet, const TopologyWatch& watch) {
  return !watch.state().header.needs_former_voters() &&
         std::ranges::all_of(fleet.sentinels, [&](const SentinelHost& host) {
           return host.is_up() && watch.topology().find_voter(host.sentinel().options().id) != nullptr;
         });
}

std::string ailment_of(Fleet& fleet, const TopologyWatch& watch) {
  const Topology& topology = watch.topology();
  for (const Host* host : fleet.hosts) {
    if (host->is_gone && !watch.is_listed(*host)) continue;
    if (!host->is_up()) return fmt::format("{} is down: {}", host->name, host->last_exit());
  }
  if (!voters_are_settled(fleet, watch)) return "a sentinel does not vote";
  for (const SentinelHost& host : fleet.sentinels) {
    if (host.sentinel().store().topology().version != topology.version) return host.name + " is behind";
  }
  if (topology.groups.size() != fleet.scenario.groups) return "a group is missing";
  if (fleet.scenario.clustered && topology.clusters.empty()) return "the cluster is missing";
  for (const Group& group : topology.groups) {
    if (std::string ailment = ailment_of_group(fleet, watch, group); !ailment.empty()) return ailment;
  }
  if (!topology.moves.empty()) return "a move is left behind";
  return std::ranges::all_of(topology.jobs, &topology::Job::finished) ? "" : "a job is unfinished";
}

}  // namespace redoubt::sim
