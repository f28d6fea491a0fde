#pragma once

#include <string>
#include <vector>

#include "clusterd/api/route.h"
#include "common/topology/topology.h"

namespace redoubt::net {
class EventLoop;
}

namespace redoubt::clusterd {

class Fleet;
class Jobs;
class NodeLinks;

// What the routes under /clusters work with. All of it outlives their calls.
struct ClusterServices {
  net::EventLoop& loop;
  Fleet& fleet;
  NodeLinks& links;
  Jobs& jobs;

  // The cluster that the call's path names.
  Result<const topology::Cluster*, Problem> cluster_of(const Call& call) const;
  std::vector<const topology::Group*> groups_of(const topology::Cluster& cluster) const;
};

void add_cluster_routes(RouteTable& routes, ClusterServices services);
// Those that plan and start a job: migrations, rebalancing and draining.
void add_resharding_routes(RouteTable& routes, ClusterServices services);

}  // namespace redoubt::clusterd
