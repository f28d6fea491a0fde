#include "common/control/node_condition.h"

namespace redoubt::control {

topology::NodeCondition condition_of(const topology::Group& group, const topology::Node& node,
                                     const NodeStatus* status) {
  if (status == nullptr) return {.answers = false};
  const bool restarted = topology::Member{status->node, status->run} != node.member() || status->loading;
  const bool other_group =
      !status->home.empty() && status->home != topology::group_id(status->fleet, group.name, group.created);
  return {
      .restarted = restarted,
      .position = restarted ? std::nullopt : std::optional(status->position),
      .has_copy = status->has_copy,
      .other_history = other_group || status->position.epoch > group.epoch || group.has_left_behind(status->position),
      .followed = status->followed,
      .link_up = status->link_up,
      .disk_failing = status->disk_failing,
      .overfull = status->overfull};
}

bool would_evict(const NodeStatus& replica, const NodeStatus& primary) {
  // A primary that does not say what it keeps is of a release that does not report its limit either.
  if (!replica.overfull || !replica.evicts || !primary.keeps) return false;
  return primary.memory_limit == 0 || primary.memory_limit > replica.memory_limit;
}

}  // namespace redoubt::control
