#include "sentinel/promotion/absences.h"

#include <utility>

namespace redoubt::sentinel {
namespace {

constexpr int kLongestAbsence = 10;  // Times down_after.

}  // namespace

std::optional<RecordTouch> Absences::review(const Group& group, std::span<const NodeObservation> observations,
                                            Instant now) {
  const NodeObservation& primary = observations[static_cast<std::size_t>(&group.primary_node() - group.nodes.data())];
  // Only the time before a failure counts against a replica.
  if (!primary.status || primary.status->run != group.primary.run || primary.status->epoch != group.epoch) {
    traces_.clear();
    return std::nullopt;
  }
  // Nor does a time in which this sentinel did not look.
  if (now - std::exchange(reviewed_, now) > kLongestAbsence / 2 * group.settings.down_after) traces_.clear();
  std::erase_if(traces_, [&](const auto& entry) { return group.find(entry.first) == nullptr; });
  std::optional<RecordTouch> change;
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const Node& node = group.nodes[i];
    if (node.id == group.primary.node) continue;
    Trace& trace = traces_.try_emplace(node.id, Trace{.in_touch = now}).first->second;
    const std::optional<control::NodeStatus>& status = observations[i].status;
    // A link that has gone silent still counts as up, so it is the position that tells.
    const bool follows = status && status->link_up && status->has_copy && status->epoch == group.epoch;
    const bool advanced = follows && std::exchange(trace.position, status->position) != status->position;
    const bool level = follows && status->position >= trace.goal.value_or(primary.status->position);
    const bool only_hidden_from_us = !status && !observations[i].suspected;
    if (advanced || level || only_hidden_from_us) trace.in_touch = now;
    const bool has_goal = follows && (!level || node.out_of_touch);
    trace.goal = has_goal ? trace.goal.value_or(primary.status->position) : std::optional<Position>();

    if (node.out_of_touch ? level : now - trace.in_touch >= kLongestAbsence * group.settings.down_after) {
      change = RecordTouch{group.name, group.epoch, node.id, !node.out_of_touch};
    }
  }
  return change;
}

}  // namespace redoubt::sentinel
