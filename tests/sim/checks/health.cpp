#include "tests/sim/checks/health.h"

#include "tests/sim/node/primary.h"

namespace redoubt::sim {
namespace {

std::string ailment_of_group(Fleet& fleet, const Group& group) {
  const NodeProcess& leader = fleet.host_of(group.primary_node()).node();
  if (group.nodes.size() != fleet.world.scenario.nodes_per_group) return "lacks a node";
  if (group.switchover) return "has a switchover left behind";
  if (leader.self != group.primary || leader.primary() == nullptr) return "has no primary";
  for (const Node& listed : group.nodes) {
    const NodeProcess& node = fleet.host_of(listed).node();
    if (node.self != listed.member()) return "has not recorded a node's run";
    if (!node.view || node.view->group != group) return "has a node with an old view";
    if (group.is_sync() && !group.is_in_sync(node.self)) return "has a replica out of sync";
    if (&node != &leader && !node.status().link_up) return "has a replica that does not follow";
    if (node.data.position() != leader.data.position()) return "has a replica that is behind";
    if (node.data.values != leader.data.values) throw Violation("a replica at its primary's position has other data");
  }
  for (std::size_t key = 0; key < kKeys; ++key) {
    const bool owns = owner_of(fleet.oracle.topology(), key) == group.name;
    if (leader.primary()->owns(key) != owns) return "is wrong about its slots";
    if (!owns && leader.data.values[key] != 0) return "keeps a key of another group";
  }
  return "";
}

}  // namespace

std::string ailment_of(Fleet& fleet) {
  const Topology& topology = fleet.oracle.topology();
  for (const Host* host : fleet.network.hosts()) {
    if (!host->process) return "a process is down";
  }
  if (!fleet.voters_are_settled()) return "a sentinel does not vote";
  for (const SentinelHost& host : fleet.sentinels) {
    if (host.sentinel().store().topology().version != topology.version) return "a sentinel is behind";
  }
  for (const Group& group : topology.groups) {
    if (const std::string ailment = ailment_of_group(fleet, group); !ailment.empty()) return group.name + " " + ailment;
  }
  if (!topology.moves.empty()) return "a move is left behind";
  return std::ranges::all_of(topology.jobs, &Job::finished) ? "" : "a job is unfinished";
}

}  // namespace redoubt::sim
