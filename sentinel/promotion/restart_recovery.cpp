#include "sentinel/promotion/restart_recovery.h"

#include <algorithm>

#include "sentinel/promotion/candidates.h"

namespace redoubt::sentinel {
namespace {

class Recovery {
 public:
  Recovery(const Group& group, std::span<const NodeObservation> observations, Explanation explanation)
      : group_(group), observations_(observations), explanation_(std::move(explanation)) {}

  // Nothing unless some node is known to hold every acknowledged write.
  std::optional<Choice> without_loss() {
    std::optional<Position> enough;
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      if (is_whole(group_, group_.nodes[i], observations_[i]))
        enough = std::min(enough.value_or(position(i)), position(i));
    }
    if (!enough) return std::nullopt;
    return promote([&](std::size_t i) { return counts(i) && position(i) >= enough; }, "");
  }

  Choice with_what_is_left() {
    std::optional<std::size_t> furthest;
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      if (!answers(group_, group_.nodes[i], observations_[i])) {
        return block(fmt::format("its primary restarted, and {} may hold newer data but does not answer", address(i)),
                     "Start that node or remove it, or force the promotion of another and accept the loss.");
      }
      if (counts(i) && (!furthest || position(i) > position(*furthest))) furthest = i;
    }
    // Files that show the group to have been empty are believed, unless another node says otherwise.
    const auto holds_data = [](const NodeObservation& observation) { return observation.status->holds_data; };
    if (!furthest || (!holds_data(observations_[*furthest]) && std::ranges::any_of(observations_, holds_data))) {
      return without_recorded_data();
    }
    // The recorded nodes' disks may have been failing for long, while one that has since left the record saved it all.
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      const bool is_intact =
          has_copy(group_, group_.nodes[i], observations_[i]) && !observations_[i].status->proves.empty();
      if (!is_intact || position(i) <= position(*furthest)) continue;
      return block(
          fmt::format(
              "{} was no longer in sync, but its files are complete and hold more than those of any node that was",
              address(i)),
          "Force the promotion of that node, which loses the least.");
    }
    return promote([&](std::size_t i) { return counts(i) && position(i) == position(*furthest); },
                   "writes that no node had saved to disk before restarting");
  }

  Choice from_the_primary(std::string may_lose) {
    return promote([&](std::size_t i) { return group_.nodes[i].id == group_.primary.node; }, std::move(may_lose));
  }

 private:
  Choice without_recorded_data() {
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      const control::NodeStatus& status = *observations_[i].status;
      if (!status.holds_data) continue;
      if (!status.fault.empty()) {
        return block(
            fmt::format("no node that was in sync has its data, and {} cannot use its own: {}", address(i),
                        status.fault),
            "Correct its settings or repair its files, and restart it. Or force a promotion and accept the loss.");
      }
      return block(fmt::format("no node that was in sync has its data, and what {} holds may be old or another "
                               "group's",
                               address(i)),
                   "Start a node that was in sync on its own directory, or force the promotion of the node whose data "
                   "is right.");
    }
    // Only a node that has seen its group's settings knows what it should keep.
    const auto keeps_nothing = [](const NodeObservation& observation) {
      return observation.status->keeps == control::Keeping::kNothing && observation.status->view != Version{};
    };
    const bool can_copy_again = group_.source && !group_.source->is_waiting();
    if (!can_copy_again && !std::ranges::all_of(observations_, keeps_nothing)) {
      return block("every node came back empty, though the group keeps files",
                   "Check that each node's directory is mounted, and restart it. To go on without the data, force a "
                   "promotion.");
    }
    return promote([&](std::size_t i) { return is_recorded(group_, group_.nodes[i], observations_[i]); },
                   "all data, since every node came back empty");
  }

  template <typename Test>
  Choice promote(Test will_do, std::string may_lose) {
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      const Node& node = group_.nodes[i];
      std::string& reason = explanation_.candidates[i].reason;
      if (!answers(group_, node, observations_[i])) {
        if (node.id == group_.primary.node) reason = "it is the old primary, and did not answer";
      } else if (will_do(i)) {
        reason.clear();
      } else if (!has_copy(group_, node, observations_[i])) {
        reason = "it has no copy of the group's data";
      } else if (is_recorded(group_, node, observations_[i]) || reason.empty()) {
        reason = "another node holds data that it lacks";
      } else {
        reason = "it was not in sync";
      }
    }
    const std::vector<Successor> ranking = rank_nodes(group_, observations_, Occasion::kRecovery);
    const Candidate* winner = elect(group_, ranking, explanation_.candidates);
    if (winner == nullptr) {
      return block("the node with the newest data has priority 0, is in maintenance or has too small a maxmemory",
                   "Start the primary again, make that node eligible, or force a promotion.");
    }
    explanation_.may_lose = std::move(may_lose);
    return promotion(group_, *winner, Promote::Basis::kRecovery, explanation_);
  }

  Choice block(std::string obstacle, std::string advice) const {
    return blocked(std::move(obstacle), std::move(advice), explanation_);
  }
  bool counts(std::size_t i) const {
    const Node& node = group_.nodes[i];
    return node.member() != group_.primary && has_copy(group_, node, observations_[i]) &&
           is_recorded(group_, node, observations_[i]);
  }
  Position position(std::size_t i) const { return observations_[i].status->position; }
  std::string address(std::size_t i) const { return to_string(group_.nodes[i].address); }

  const Group& group_;
  std::span<const NodeObservation> observations_;
  Explanation explanation_;
};

}  // namespace

std::optional<Choice> recover(const Group& group, std::span<const NodeObservation> observations,
                              const Explanation& explanation) {
  Recovery recovery(group, observations, explanation);
  if (std::optional<Choice> choice = recovery.without_loss()) return *choice;
  const Node& primary = group.primary_node();
  if (primary.run != group.primary.run) {
    if (!group.stock) return recovery.with_what_is_left();
    // A stock primary serves again as soon as it is back, whatever is decided here.
    if (answers(group, primary, observations[index_of(group, primary.id)])) {
      return recovery.from_the_primary("writes that the primary had not saved to disk");
    }
  }
  return std::nullopt;
}

std::optional<Choice> prefer_restarted_primary(const Group& group, std::span<const NodeObservation> observations,
                                               const Explanation& explanation) {
  const Node& primary = group.primary_node();
  const NodeObservation& observation = observations[index_of(group, primary.id)];
  if (!observation.status || observation.status->node != primary.id || observation.status->run == group.primary.run)
    return std::nullopt;
  if (!answers(group, primary, observation)) {
    Explanation waiting = explanation;
    for (Candidate& candidate : waiting.candidates) {
      if (candidate.reason.empty()) candidate.reason = "the primary may be further ahead";
    }
    return blocked("its primary restarted and is reading its files, which may be ahead of every replica",
                   "Wait for it, or force the promotion of a replica and accept the loss.", std::move(waiting));
  }
  std::optional<Position> best;
  for (const Candidate& candidate : explanation.candidates) {
    if (candidate.reason.empty()) best = std::max(best, candidate.position);
  }
  if (!best || !has_copy(group, primary, observation) || observation.status->position <= best) return std::nullopt;
  return Recovery(group, observations, explanation)
      .from_the_primary(is_whole(group, primary, observation) ? "" : "writes that the primary had not saved to disk");
}

}  // namespace redoubt::sentinel
