#include "clusterd/health/stock_findings.h"

namespace redoubt::clusterd {
namespace {

using topology::Severity;

std::optional<Finding> check_role(const topology::Group& group, const NodeReport& node,
                                  const control::NodeStatus& status) {
  const std::string server = fmt::format("{} of group {}", to_string(node.node.address), group.name);
  const std::string action = "Read the sentinels' logs. Their user needs +slaveof on each of the group's servers.";
  const bool says_primary = status.role == control::NodeRole::kPrimary;
  if (node.is_primary && !says_primary) {
    return Finding{"primary_not_promoted", Severity::kCritical, server + " should be the primary, but is a replica.",
                   "The group takes no writes.", action};
  }
  if (!node.is_primary && says_primary && !group.settings.maintenance) {
    return Finding{"second_primary", Severity::kWarning, server + " should be a replica, but is a primary.",
                   "Writes that it takes will be lost.", action};
  }
  if (node.state == NodeState::kUp && node.objection == topology::Objection::kStockNotFollowing) {
    return Finding{"replica_not_promotable", Severity::kWarning, server + " would not be promoted.",
                   "It is far behind its primary, or does not let the sentinels change its role.", action};
  }
  return std::nullopt;
}

}  // namespace

void check_stock_roles(const FleetState& state, std::vector<Finding>& findings) {
  for (const topology::Group& group : state.topology.groups) {
    if (!group.stock || group.switchover) continue;
    const GroupReport report = report_group(state, group);
    if (report.state == GroupState::kDown) continue;
    for (const NodeReport& node : report.nodes) {
      if (!node.is_up()) continue;
      std::optional<Finding> finding = check_role(group, node, *state.observations.nodes.at(node.node.id).status);
      if (!finding) continue;
      finding->group = group.name;
      finding->node = node.node.id;
      findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace redoubt::clusterd
