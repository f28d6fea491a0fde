#pragma once

#include <string>
#include <vector>

#include "common/topology/node_view.h"

namespace redoubt::server {

inline topology::Member member(const std::string& name) { return {{name}, {name + "-run"}}; }

// Group g in epoch 4, with the primary p and the replicas a and b.
inline topology::NodeView three_nodes(topology::Durability durability = topology::Durability::kSync,
                                      const std::vector<std::string>& in_sync = {"p", "a", "b"}) {
  topology::Group group{
      .name = "g", .epoch = topology::Epoch{4}, .primary = member("p"), .revision = topology::Revision{10}};
  for (const char* name : {"p", "a", "b"}) group.nodes.push_back({member(name).node, member(name).run});
  for (const std::string& name : in_sync) group.in_sync.push_back(member(name));
  group.settings.durability = durability;
  return {.fleet = {"fleet"}, .version = topology::Version{20}, .voters = {{"s1"}, {"s2"}, {"s3"}}, .group = group};
}

}  // namespace redoubt::server
