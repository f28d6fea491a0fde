#include "sentinel/promotion/readiness.h"

#include <algorithm>

namespace redoubt::sentinel {

Status check_ready(const topology::Topology& topology, bool has_majority, std::size_t live) {
  if (!has_majority) return error("it is not in touch with a majority of the sentinels");
  if (live == topology.voters.size()) return {};
  std::size_t needed = topology::majority_of(topology.voters.size());
  for (const topology::Group& group : topology.groups) needed = std::max(needed, topology.quorum_of(group));
  if (live > needed) return {};
  return error("{} of the {} sentinels are up and none can be spared", live, topology.voters.size());
}

}  // namespace redoubt::sentinel
