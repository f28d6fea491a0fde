#include "clusterd/placement/user_check.h"

#include <algorithm>

#include "clusterd/fleet/gather.h"
#include "clusterd/fleet/node_links.h"
#include "common/base/text.h"
#include "common/control/user_rules.h"

namespace redoubt::clusterd::placement {
namespace {

control::RulesByUser users_in(const Result<resp::Value>& list) {
  return list ? control::parse_acl_list(*list) : control::RulesByUser();
}

Outcome judge_users(const std::vector<UserHolder>& holders, const std::vector<Result<resp::Value>>& lists) {
  const control::RulesByUser taken = users_in(lists.front());
  for (std::size_t i = 1; i < holders.size(); ++i) {
    const std::vector<std::string> weakened = control::weakened_users(users_in(lists[i]), taken);
    if (weakened.empty()) continue;
    return Problem{409,
                   fmt::format("Joining would weaken access to {0}: it would take the users of {1}, where user {2} may "
                               "do more without a password. Give that user the same password and rules on {1} first, "
                               "with CONFIG SET requirepass or ACL SETUSER.",
                               holders[i].title, holders.front().title, quote(weakened.front())),
                   holders[i].field};
  }
  return {};
}

}  // namespace

UserHolder users_of(const net::Address& node, std::string field) {
  return {node, net::to_string(node), std::move(field)};
}

UserHolder users_of(const topology::Group& group, std::string field) {
  return {group.primary_node().address, fmt::format("group '{}'", group.name), std::move(field), group.name};
}

UserHolder users_of(const topology::Topology& topology, const topology::Cluster& cluster) {
  const auto owner =
      std::ranges::find_if(cluster.shards, [](const auto& shard) { return shard.slots.contains(Slot{0}); });
  return {topology.groups.find(owner->group)->primary_node().address, fmt::format("cluster '{}'", cluster.name)};
}

void compare_users(NodeLinks& links, const std::vector<UserHolder>& holders, std::function<void(Outcome)> done) {
  gather<Result<resp::Value>>(
      holders.size(), [&](std::size_t i, auto answered) { links.send(holders[i].address, {"ACL", "LIST"}, answered); },
      [holders, done = std::move(done)](const auto& lists) { done(judge_users(holders, lists)); });
}

}  // namespace redoubt::clusterd::placement
