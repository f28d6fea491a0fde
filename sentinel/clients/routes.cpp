#include "sentinel/clients/routes.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/topology/handoffs.h"
#include "common/topology/routing_rules.h"

namespace redoubt::sentinel {
namespace {

using tunnel::kClusterPrefix;
using tunnel::kGroupPrefix;

constexpr std::size_t kLongestNameShown = 160;

std::string id_of(const topology::Topology& topology, const topology::Group& group) {
  return group_id(topology.fleet, group).text;
}

RouteTarget target_for(const topology::Topology& topology, const topology::Cluster& cluster) {
  return {.cluster = &cluster, .id = group_id(topology.fleet, cluster.name, cluster.created).text + "/cluster"};
}

RouteTarget target_for(const topology::Topology& topology, const topology::Group& group) {
  const topology::Cluster* cluster = cluster_of(topology, group);
  return cluster != nullptr ? target_for(topology, *cluster)
                            : RouteTarget{.group = &group, .id = id_of(topology, group)};
}

std::optional<RouteTarget> target_with_id(const topology::Topology& topology, std::string_view id) {
  const std::string_view after_fleet = id.substr(id.find('/') + 1);
  const std::string name(after_fleet.substr(0, after_fleet.find('/')));
  if (const topology::Group* group = topology.groups.find(name);
      group != nullptr && !group->stock && id_of(topology, *group) == id) {
    return target_for(topology, *group);
  }
  const topology::Cluster* cluster = topology.clusters.find(name);
  if (cluster != nullptr && target_for(topology, *cluster).id == id) return target_for(topology, *cluster);
  return std::nullopt;
}

tunnel::GroupRoute route_to(const topology::Topology& topology, const topology::Group& group, SlotSet slots) {
  tunnel::GroupRoute route{.name = group.name,
                           .id = id_of(topology, group),
                           .epoch = number(group.epoch),
                           .primary = group.primary_node().client_address(),
                           .primary_zone = std::string(group.primary_node().zone()),
                           .slots = std::move(slots)};
  for (const topology::Node& node : group.nodes) {
    if (node.id == group.primary.node) continue;
    route.replicas.push_back({node.client_address(), std::string(node.zone()), is_offered_to_readers(group, node)});
  }
  return route;
}

}  // namespace

Result<RouteTarget> find_target(const topology::Topology& topology, std::string_view name, std::string_view followed) {
  if (std::optional<RouteTarget> target = target_with_id(topology, followed)) return std::move(*target);
  const bool only_group = name.starts_with(kGroupPrefix);
  const bool only_cluster = name.starts_with(kClusterPrefix);
  const std::string bare(tunnel::without_prefix(name));
  const topology::Group* group = only_cluster ? nullptr : topology.groups.find(bare);
  const topology::Cluster* cluster = only_group ? nullptr : topology.clusters.find(bare);
  if (group == nullptr && cluster == nullptr) {
    return error("ERR No group or cluster is named {}", quote(name.substr(0, kLongestNameShown)));
  }
  if (group == nullptr) return target_for(topology, *cluster);
  if (cluster != nullptr && cluster != cluster_of(topology, *group)) {
    return error("ERR Both a group and a cluster are named \"{0}\": use the name {1}{0} or {2}{0}", bare, kGroupPrefix,
                 kClusterPrefix);
  }
  if (group->stock) return error("ERR Group \"{}\" is made of stock servers, and a proxy needs Redoubt's nodes", bare);
  return target_for(topology, *group);
}

tunnel::Routes routes_to(const topology::Topology& topology, const RouteTarget& target) {
  tunnel::Routes routes{.fleet = topology.fleet.text, .id = target.id};
  for (const topology::Voter& voter : topology.voters) routes.sentinels.push_back(voter.client_address());
  if (target.cluster == nullptr) {
    routes.groups.push_back(route_to(topology, *target.group, SlotSet::all()));
    return routes;
  }
  routes.cluster = target.cluster->name;
  routes.spread = is_strict(*target.cluster, topology.moves);
  for (const topology::Shard& shard : target.cluster->shards) {
    if (const topology::Group* group = topology.groups.find(shard.group)) {
      routes.groups.push_back(route_to(topology, *group, shard.slots));
    }
  }
  std::ranges::sort(routes.groups, {}, &tunnel::GroupRoute::name);
  return routes;
}

}  // namespace redoubt::sentinel
