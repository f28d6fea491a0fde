#include "common/control/node_condition.h"

namespace redoubt::control {

topology::NodeCondition condition_of(const topology::Group& group, const topology::Node& node,
                                     const NodeStatus* status) {
  if (status == nullptr) return {.answers = false};
  const bool restarted = topology::Member{status->node, status->run} != node.member() || status->loading;
  const bool other_group = !status->home.empty() && status->home != topology::group_id(status->fleet, group);
  return {
      .restarted = restarted,
      .position = restarted ? std::nullopt : std::optional(status->position),
      .has_copy = status->has_copy,
      .other_history = other_group || status->position.epoch > group.epoch || group.has_left_behind(status->position),
      .followed = status->followed,
      .link_up = status->link_up,
      .disk_failing = status->disk_failing || status->disk_hung,
      .overfull = status->overfull,
      .cut_off = group.is_sync() && group.nodes.size() < group.min_in_sync() + status->misses.size()};
}

bool is_cut_off(const topology::Group& group, const NodeStatus& primary) {
  if (!group.is_sync()) return false;
  const auto is_missed = [&](const topology::NodeId& node) { return primary.silence_of(node) != nullptr; };
  const auto missed =
      static_cast<std::size_t>(std::ranges::count_if(group.in_sync, is_missed, &topology::Member::node));
  return missed > 0 && group.in_sync.size() - missed < group.min_in_sync();
}

bool would_evict(const NodeStatus& replica, const NodeStatus& primary) {
  // A primary that does not say what it keeps is of a release that does not report its limit either.
  if (!replica.overfull || !replica.evicts || !primary.keeps) return false;
  return primary.memory_limit == 0 || primary.memory_limit > replica.memory_limit;
}

}  // namespace redoubt::control
