// A proxy's routes, as a function of the topology.
#pragma once

#include <string>
#include <string_view>

#include "common/topology/topology.h"
#include "common/tunnel/routes.h"

namespace redoubt::sentinel {

// A cluster, or else a group outside any. It points into the topology.
struct RouteTarget {
  const topology::Cluster* cluster = nullptr;
  const topology::Group* group = nullptr;
  std::string id;
};

// What has the id `followed`, while that exists, and otherwise what has the name. A group that is in a cluster, or was
// drained from one, stands for that cluster. "group/NAME" and "cluster/NAME" tell two of one name apart.
// An error is a whole reply.
Result<RouteTarget> find_target(const topology::Topology& topology, std::string_view name,
                                std::string_view followed = {});

// Their version is left at 0, so routes that have not changed are equal.
tunnel::Routes routes_to(const topology::Topology& topology, const RouteTarget& target);

}  // namespace redoubt::sentinel
