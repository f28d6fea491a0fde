#include "sentinel/watch/choice.h"

#include <algorithm>
#include <functional>

namespace redoubt::sentinel {
namespace {

bool answers(const Node& node, const Sight& sight) {
  return sight.status && Member{sight.status->node, sight.status->run} == node.member() && !sight.status->loading;
}

std::string_view barred(const Node& node, const Sight& sight) {
  if (node.priority == 0) return "its priority is 0";
  if (sight.would_evict) return "its maxmemory is lower than the primary's, so it would evict keys";
  return node.maintenance ? "it is in maintenance" : "";
}

// Its data is this group's, whole up to its position, and not from a history that the group has left.
bool has_copy(const Group& group, const Node& node, const Sight& sight) {
  if (!answers(node, sight) || !sight.status->has_copy) return false;
  const control::NodeStatus& status = *sight.status;
  if (!status.home.empty() && status.home != group_id(status.fleet, group.name, group.created)) return false;
  return status.position.epoch <= group.epoch && !group.has_left_behind(status.position);
}

bool lacks_moved_slots(const Node& node, const Sight& sight) {
  return node.must_reach && sight.status->position < *node.must_reach;
}

bool is_recorded(const Group& group, const Node& node, const Sight& sight) {
  if (group.record_of(node.id) != nullptr) return true;
  return !group.is_sync() && !node.out_of_touch && has_copy(group, node, sight) && !lacks_moved_slots(node, sight);
}

// It holds every acknowledged write: it is still in its recorded run, or its files prove that they hold all of that
// run.
bool is_whole(const Group& group, const Node& node, const Sight& sight) {
  const Member* record = group.record_of(node.id);
  if (record == nullptr || !has_copy(group, node, sight)) return false;
  if (record->run == node.run) return node.id != group.primary.node;
  return std::ranges::count(sight.status->proves, record->run) > 0;
}

std::size_t index_of(const Group& group, const NodeId& node) {
  return static_cast<std::size_t>(group.find(node) - group.nodes.data());
}

// Why the node cannot succeed the primary in the ordinary way; empty if it can.
std::string_view flaw_of(const Group& group, const Node& node, const Sight& sight) {
  if (node.id == group.primary.node) return "it is the old primary";
  if (!sight.status) return "it did not answer";
  if (!answers(node, sight)) return "it has only just restarted";
  if (!barred(node, sight).empty()) return barred(node, sight);
  if (group.is_sync() && !group.is_in_sync(node.member())) return "it is not in the in-sync set";
  if (!group.stock && !sight.status->has_copy && sight.status->followed) return "it failed to apply the stream";
  if (group.is_sync()) return "";
  if (!sight.status->has_copy) return "it has not finished a first copy";
  if (!sight.status->followed) return "it has not followed the primary since it started";
  if (!group.stock && !has_copy(group, node, sight)) return "its data is from before a forced promotion or a recovery";
  if (node.out_of_touch) return "it was out of touch long before the failure";
  if (lacks_moved_slots(node, sight)) return "it lacks slots that were moved here";
  return "";
}

std::vector<Candidate> list_candidates(const Group& group, std::span<const Sight> sights) {
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < group.nodes.size(); ++i) {
    const Node& node = group.nodes[i];
    candidates.push_back({.node = node.id,
                          .address = node.address,
                          .priority = node.priority,
                          .reason = std::string(flaw_of(group, node, sights[i]))});
    if (answers(node, sights[i])) candidates.back().position = sights[i].status->position;
  }
  return candidates;
}

// Why the node would refuse writes as a primary; empty if it would not.
std::string_view handicap_of(const control::NodeStatus& status) {
  if (status.disk_failing) return "it cannot write to its disk";
  return status.overfull ? "its maxmemory is too small for the data" : "";
}

void pass_over_the_handicapped(std::vector<Candidate>& candidates, std::span<const Sight> sights) {
  bool has_other = false;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    has_other = has_other || (candidates[i].reason.empty() && handicap_of(*sights[i].status).empty());
  }
  for (std::size_t i = 0; has_other && i < candidates.size(); ++i) {
    if (candidates[i].reason.empty()) candidates[i].reason = handicap_of(*sights[i].status);
  }
}

// Picks among the candidates that have no reason to lose yet, and gives each of them its reason.
const Candidate* elect(std::vector<Candidate>& candidates, bool priority_first) {
  const auto beats = [&](const Candidate& a, const Candidate& b) {
    if (a.priority != b.priority && (priority_first || a.position == b.position)) return a.priority < b.priority;
    return a.position > b.position;
  };
  Candidate* best = nullptr;
  for (Candidate& candidate : candidates) {
    if (candidate.reason.empty() && (best == nullptr || beats(candidate, *best))) best = &candidate;
  }
  if (best == nullptr) return nullptr;
  best->chosen = true;
  best->reason = "no eligible node is further ahead";
  for (Candidate& loser : candidates) {
    if (!loser.reason.empty()) continue;
    loser.reason = loser.position < best->position   ? "it is behind the chosen node"
                   : loser.priority > best->priority ? "the chosen node has a better priority"
                                                     : "it is level with the chosen node, which is listed first";
  }
  return best;
}

Choice promotion(const Group& group, const Candidate& winner, Promote::Basis basis, const Explanation& explanation) {
  return {.promote = Promote{.group = group.name,
                             .epoch = group.epoch,
                             .candidate = group.find(winner.node)->member(),
                             .basis = basis,
                             .revision = group.revision},
          .explanation = explanation};
}

Choice blocked(std::string obstacle, std::string advice, Explanation explanation) {
  explanation.advice = std::move(advice);
  return {.obstacle = std::move(obstacle), .explanation = std::move(explanation)};
}

// Chooses among nodes that have restarted, when no replica can take over in the ordinary way.
class Recovery {
 public:
  Recovery(const Group& group, std::span<const Sight> sights, Explanation explanation)
      : group_(group), sights_(sights), explanation_(std::move(explanation)) {}

  // Nothing unless some node is known to hold every acknowledged write.
  std::optional<Choice> without_loss() {
    std::optional<Position> enough;
    for (std::size_t i = 0; i < sights_.size(); ++i) {
      if (is_whole(group_, group_.nodes[i], sights_[i])) enough = std::min(enough.value_or(position(i)), position(i));
    }
    if (!enough) return std::nullopt;
    return promote([&](std::size_t i) { return counts(i) && position(i) >= enough; }, "");
  }

  Choice with_what_is_left() {
    std::optional<std::size_t> furthest;
    for (std::size_t i = 0; i < sights_.size(); ++i) {
      if (!answers(group_.nodes[i], sights_[i])) {
        return block(fmt::format("its primary restarted, and {} may hold newer data but does not answer", address(i)),
                     "Start that node or remove it, or force the promotion of another and accept the loss.");
      }
      if (counts(i) && (!furthest || position(i) > position(*furthest))) furthest = i;
    }
    // Files that show the group to have been empty are believed, unless another node says otherwise.
    const auto holds_data = [](const Sight& sight) { return sight.status->holds_data; };
    if (!furthest || (!holds_data(sights_[*furthest]) && std::ranges::any_of(sights_, holds_data))) {
      return without_recorded_data();
    }
    return promote([&](std::size_t i) { return counts(i) && position(i) == position(*furthest); },
                   "writes that no node had saved to disk before restarting");
  }

  Choice from_the_primary(std::string may_lose) {
    return promote([&](std::size_t i) { return group_.nodes[i].id == group_.primary.node; }, std::move(may_lose));
  }

 private:
  Choice without_recorded_data() {
    for (std::size_t i = 0; i < sights_.size(); ++i) {
      const control::NodeStatus& status = *sights_[i].status;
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
    const auto keeps_nothing = [](const Sight& sight) {
      return sight.status->keeps == control::Keeping::kNothing && sight.status->view != Version{};
    };
    if (!group_.source && !std::ranges::all_of(sights_, keeps_nothing)) {
      return block("every node came back empty, though the group keeps files",
                   "Check that each node's directory is mounted, and restart it. To go on without the data, force a "
                   "promotion.");
    }
    return promote([&](std::size_t i) { return is_recorded(group_, group_.nodes[i], sights_[i]); },
                   "all data, since every node came back empty");
  }

  template <typename Test>
  Choice promote(Test will_do, std::string may_lose) {
    for (std::size_t i = 0; i < sights_.size(); ++i) {
      const Node& node = group_.nodes[i];
      std::string& reason = explanation_.candidates[i].reason;
      if (!answers(node, sights_[i])) {
        if (node.id == group_.primary.node) reason = "it is the old primary, and did not answer";
      } else if (will_do(i)) {
        reason = node.id == group_.primary.node ? "" : barred(node, sights_[i]);
      } else if (!has_copy(group_, node, sights_[i])) {
        reason = "it has no copy of the group's data";
      } else if (is_recorded(group_, node, sights_[i]) || reason.empty()) {
        reason = "another node holds data that it lacks";
      } else {
        reason = "it was not in sync";
      }
    }
    pass_over_the_handicapped(explanation_.candidates, sights_);
    const Candidate* winner = elect(explanation_.candidates, false);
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
    return node.member() != group_.primary && has_copy(group_, node, sights_[i]) &&
           is_recorded(group_, node, sights_[i]);
  }
  Position position(std::size_t i) const { return sights_[i].status->position; }
  std::string address(std::size_t i) const { return to_string(group_.nodes[i].address); }

  const Group& group_;
  std::span<const Sight> sights_;
  Explanation explanation_;
};

// In `async`, a primary that has restarted may have more in its files than any replica has.
std::optional<Choice> prefer_restarted_primary(const Group& group, std::span<const Sight> sights,
                                               const Explanation& explanation) {
  const Node& primary = group.primary_node();
  const Sight& sight = sights[index_of(group, primary.id)];
  if (!sight.status || sight.status->node != primary.id || sight.status->run == group.primary.run) return std::nullopt;
  if (!answers(primary, sight)) {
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
  if (!best || !has_copy(group, primary, sight) || sight.status->position <= best) return std::nullopt;
  return Recovery(group, sights, explanation)
      .from_the_primary(is_whole(group, primary, sight) ? "" : "writes that the primary had not saved to disk");
}

}  // namespace

Choice choose_successor(const Group& group, std::span<const Sight> sights) {
  Explanation explanation{.old_primary = group.primary_node().address, .candidates = list_candidates(group, sights)};
  if (group.settings.maintenance) {
    return blocked("it is in maintenance", "End the group's maintenance, or force a promotion.", explanation);
  }
  if (!group.is_sync() && !group.stock) {
    if (std::optional<Choice> choice = prefer_restarted_primary(group, sights, explanation)) return *choice;
  }
  pass_over_the_handicapped(explanation.candidates, sights);
  // Stock Sentinel lets priority outrank the offset, and those who run stock servers rely on that.
  if (const Candidate* winner = elect(explanation.candidates, group.stock.has_value())) {
    if (!group.is_sync()) explanation.may_lose = "writes that the old primary had not yet sent to the new one";
    Choice choice = promotion(group, *winner, Promote::Basis::kFailover, explanation);
    for (std::size_t i = 0; i < sights.size(); ++i) {
      if (sights[i].suspected && group.nodes[i].id != winner->node)
        choice.promote->suspected.push_back(group.nodes[i].id);
    }
    return choice;
  }
  Recovery recovery(group, sights, explanation);
  if (std::optional<Choice> choice = recovery.without_loss()) return *choice;
  const Node& primary = group.primary_node();
  if (primary.run != group.primary.run) {
    if (!group.stock) return recovery.with_what_is_left();
    // A stock primary serves again as soon as it is back, whatever is decided here.
    if (answers(primary, sights[index_of(group, primary.id)])) {
      return recovery.from_the_primary("writes that the primary had not saved to disk");
    }
  }
  return blocked(group.nodes.size() == 1 ? "it has no replica" : "no replica can be promoted without losing writes",
                 group.nodes.size() == 1 ? "Start the primary again."
                                         : "Start the primary or an eligible replica again, or force the promotion of "
                                           "another node and accept the loss.",
                 explanation);
}

Verdict check_removal(const Group& group, std::span<const Sight> sights, const NodeId& node) {
  const Node* leaving = group.find(node);
  const Sight& primary = sights[index_of(group, group.primary.node)];
  const bool serves = primary.status && !primary.suspected && primary.status->run == group.primary.run;
  if (leaving == nullptr || node == group.primary.node || group.stock || serves) return {};
  const Sight& own = sights[index_of(group, node)];
  if (answers(*leaving, own) && !own.status->holds_data) return {};
  for (std::size_t i = 0; i < sights.size(); ++i) {
    const Node& other = group.nodes[i];
    if (other.id == node || !has_copy(group, other, sights[i])) continue;
    if (is_whole(group, other, sights[i])) return {};
    if (!is_recorded(group, other, sights[i]) || !sights[i].status->holds_data) continue;
    if (!answers(*leaving, own) || sights[i].status->position >= own.status->position) return {};
  }
  return conflict(
      "the primary of '{}' does not serve, and {} may be the last holder of its data: promote that node, or "
      "remove it by force",
      group.name, to_string(leaving->address));
}

Verdict check_target(const Group& group, std::span<const Sight> sights, const NodeId& node) {
  const Node* target = group.find(node);
  if (target == nullptr) return {};
  const Sight& sight = sights[index_of(group, node)];
  if (sight.suspected) return conflict("{} does not answer", to_string(target->address));
  if (!sight.would_evict && !(sight.status && sight.status->disk_failing)) return {};
  return conflict("{} cannot take over: {}", to_string(target->address), handicap_of(*sight.status));
}

std::optional<NodeId> choose_target(const Group& group, std::span<const Sight> sights) {
  std::vector<Candidate> candidates = list_candidates(group, sights);
  for (std::size_t i = 0; i < sights.size(); ++i) {
    if (sights[i].status && !sights[i].status->link_up && !group.is_sync()) candidates[i].reason = "its link is down";
  }
  pass_over_the_handicapped(candidates, sights);
  // The target will catch up, so its priority says more than an offset that is already out of date.
  const Candidate* winner = elect(candidates, true);
  return winner != nullptr ? std::optional(winner->node) : std::nullopt;
}

}  // namespace redoubt::sentinel
