#include "clusterd/health/role_checks.h"

#include "common/control/node_condition.h"

namespace redoubt::clusterd {

namespace {

Error wrong_role(bool primary) { return Error{primary ? "not the primary" : "not a replica in sync"}; }

Status check_serving(const GroupReport& report, const control::NodeStatus& status) {
  const topology::Group& group = report.group;
  if (status.disk_hung) return error("its disk hangs");
  if (status.disk_failing) return error("its disk fails");
  if (control::is_cut_off(group, status)) return error("cut off from its replicas");
  // A group that follows an outside source takes no writes of its own, so it needs no holders for them.
  if (group.is_sync() && !group.source && report.in_sync_count() < group.min_in_sync()) {
    return error("too few nodes in sync");
  }
  if (!status.confirmed) return Error{group.is_sync() ? "not confirmed by its replicas" : "it has fenced itself"};
  return {};
}

}  // namespace

Status check_recorded_role(const topology::Group& group, const topology::Node& node, bool primary) {
  if ((node.id == group.primary.node) != primary || (!primary && node.maintenance)) return wrong_role(primary);
  return {};
}

Status check_role(const GroupReport& report, const NodeReport& node, bool primary, const control::NodeStatus* status) {
  TRY(check_recorded_role(report.group, node.node, primary));
  if (!node.in_sync) return wrong_role(primary);
  if (report.group.stock) return node.state == NodeState::kUp ? Status() : wrong_role(primary);
  if (status == nullptr) return error("it does not answer");
  const control::NodeRole role = primary ? control::NodeRole::kPrimary : control::NodeRole::kReplica;
  if (status->run != node.node.run || status->epoch != report.group.epoch || status->role != role)
    return wrong_role(primary);
  if (primary) return check_serving(report, *status);
  return status->link_up ? Status() : wrong_role(primary);
}

}  // namespace redoubt::clusterd
