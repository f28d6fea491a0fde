// Refuses a join that would have a node give up a password for the users of what it joins.
// The node would stay out by itself, but only after the topology had named it, so a node that cannot be asked is let
// by.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "clusterd/api/problem.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {
class NodeLinks;
}

namespace redoubt::clusterd::placement {

struct UserHolder {
  net::Address address;
  std::string title;
  std::string field;
  std::string group;
};

UserHolder users_of(const net::Address& node, std::string field = "");
UserHolder users_of(const topology::Group& group, std::string field = "");
UserHolder users_of(const topology::Topology& topology, const topology::Cluster& cluster);

// The first one's users replace the others'.
void compare_users(NodeLinks& links, const std::vector<UserHolder>& holders, std::function<void(Outcome)> done);

}  // namespace redoubt::clusterd::placement
