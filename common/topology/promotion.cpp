#include "common/topology/promotion.h"

#include <algorithm>
#include <tuple>

#include "common/base/check.h"

namespace redoubt::topology {
namespace {

std::optional<Objection> objection_by_data(const Group& group, const NodeCondition& condition) {
  if (!group.stock && !condition.has_copy && condition.followed) return Objection::kStreamFailed;
  if (group.is_sync()) return std::nullopt;  // The in-sync set vouches for the rest.
  if (!condition.has_copy) return group.stock ? Objection::kStockNotFollowing : Objection::kNoCopy;
  if (!condition.followed) return Objection::kNeverFollowed;
  if (!group.stock && condition.other_history) return Objection::kOtherHistory;
  return std::nullopt;
}

std::optional<Objection> handicap_of(const NodeCondition& condition) {
  if (condition.disk_failing) return Objection::kDiskFailing;
  if (condition.overfull) return Objection::kOverfull;
  if (condition.cut_off) return Objection::kCutOff;
  return std::nullopt;
}

bool is_switchover(Occasion occasion) {
  return occasion == Occasion::kSwitchover || occasion == Occasion::kNamedSwitchover;
}

// What speaks against a primary in the node's place, the weightiest first.
auto drawbacks_of(const Group& group, const Node& node, const NodeCondition& condition, Occasion occasion) {
  const bool is_leaving =
      std::ranges::any_of(group.nodes, [&](const Node& other) { return other.replaces == node.id; });
  const bool is_outside_zone = !group.settings.primary_zone.empty() && node.zone() != group.settings.primary_zone;
  const bool shares_host = occasion != Occasion::kRecovery && node.host() == group.primary_node().host();
  return std::tuple(is_leaving, is_outside_zone, shares_host, condition.host_load);
}

}  // namespace

std::string_view describe(Objection objection) {
  switch (objection) {
    case Objection::kPrimary:
      return "it is the primary";
    case Objection::kNoAnswer:
      return "it did not answer";
    case Objection::kRestarted:
      return "it has only just restarted";
    case Objection::kPriorityZero:
      return "its priority is 0";
    case Objection::kMaintenance:
      return "it is in maintenance";
    case Objection::kWouldEvict:
      return "its maxmemory is lower than the primary's, so it would evict keys";
    case Objection::kNotInSync:
      return "it is not in the in-sync set";
    case Objection::kOutOfTouch:
      return "it has long been out of touch with the primary";
    case Objection::kStreamFailed:
      return "it failed to apply the stream";
    case Objection::kNoCopy:
      return "it has not finished a first copy";
    case Objection::kStockNotFollowing:
      return "it is not keeping up with the primary, or does not let the sentinels change its role";
    case Objection::kNeverFollowed:
      return "it has not followed the primary since it started";
    case Objection::kOtherHistory:
      return "its data is from before a forced promotion or a recovery";
    case Objection::kLacksMovedSlots:
      return "it lacks slots that were moved here";
    case Objection::kLinkDown:
      return "its link to the primary is down";
    case Objection::kDiskFailing:
      return "it cannot write to its disk";
    case Objection::kCutOff:
      return "it reaches too few nodes to take writes";
    case Objection::kOverfull:
      break;
  }
  return "its maxmemory is too small for the data";
}

Refusal refuse_promotion(const Node& node, Objection objection) {
  return conflict("{} cannot take over: {}", to_string(node.address), describe(objection));
}

std::optional<Objection> objection_by_settings(const Node& node) {
  if (node.priority == 0) return Objection::kPriorityZero;
  if (node.maintenance) return Objection::kMaintenance;
  return std::nullopt;
}

std::optional<Objection> objection_by_record(const Group& group, const Node& node) {
  if (group.is_sync() && !group.is_in_sync(node.member())) return Objection::kNotInSync;
  if (!group.is_sync() && node.out_of_touch) return Objection::kOutOfTouch;
  return std::nullopt;
}

bool lacks_moved_slots(const Node& node, std::optional<Position> position) {
  return node.must_reach && position < node.must_reach;
}

std::optional<Objection> objection_to(const Group& group, const Node& node, const NodeCondition& condition,
                                      Occasion occasion) {
  const bool is_primary = node.id == group.primary.node;
  const bool is_named = occasion == Occasion::kNamedSwitchover;
  if (is_primary && occasion != Occasion::kRecovery) return Objection::kPrimary;
  if (!is_named && !condition.answers) return Objection::kNoAnswer;
  if (!is_named && condition.restarted) return Objection::kRestarted;
  // A primary is suspected for having restarted, and may take its role back whatever its settings say.
  if (is_primary) return std::nullopt;
  if (condition.suspected) return Objection::kNoAnswer;
  if (const auto objection = objection_by_settings(node)) return objection;
  if (condition.would_evict) return Objection::kWouldEvict;
  if (occasion == Occasion::kRecovery) return std::nullopt;

  if (const auto objection = objection_by_record(group, node)) return objection;
  // A switchover would trade a primary that takes writes for one that does not.
  if (is_switchover(occasion) && condition.disk_failing) return Objection::kDiskFailing;
  if (is_named) return std::nullopt;

  if (const auto objection = objection_by_data(group, condition)) return objection;
  if (lacks_moved_slots(node, condition.position)) return Objection::kLacksMovedSlots;
  if (is_switchover(occasion) && !group.is_sync() && !condition.link_up) return Objection::kLinkDown;
  return std::nullopt;
}

std::vector<Successor> rank_successors(const Group& group, std::span<const NodeCondition> conditions,
                                       Occasion occasion) {
  REDOUBT_CHECK(conditions.size() == group.nodes.size());
  std::vector<Successor> ranking;
  ranking.reserve(conditions.size());
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    const Node& node = group.nodes[i];
    ranking.push_back({&node, objection_to(group, node, conditions[i], occasion), handicap_of(conditions[i])});
  }
  // A switchover's target will catch up, so its priority says more than its position. Stock Sentinel puts priority
  // first in a failover too, and those who run stock servers rely on that.
  const bool priority_first = is_switchover(occasion) || (occasion == Occasion::kFailover && group.stock);
  const auto condition_of = [&](const Successor& each) -> const NodeCondition& {
    return conditions[static_cast<std::size_t>(each.node - group.nodes.data())];
  };
  const auto position_of = [&](const Successor& each) { return condition_of(each).position; };
  const auto place_of = [&](const Successor& each) {
    return drawbacks_of(group, *each.node, condition_of(each), occasion);
  };
  std::ranges::sort(ranking, [&](const Successor& a, const Successor& b) {
    const bool is_listed_first = a.node < b.node;
    if (a.is_eligible() != b.is_eligible()) return a.is_eligible();
    if (!a.is_eligible()) return is_listed_first;
    if (a.handicap.has_value() != b.handicap.has_value()) return b.handicap.has_value();
    if (a.node->priority != b.node->priority && (priority_first || position_of(a) == position_of(b))) {
      return a.node->priority < b.node->priority;
    }
    // The place never costs data: in a failover it decides only between nodes that are level.
    if (place_of(a) != place_of(b) && (is_switchover(occasion) || position_of(a) == position_of(b))) {
      return place_of(a) < place_of(b);
    }
    return position_of(a) == position_of(b) ? is_listed_first : position_of(a) > position_of(b);
  });
  return ranking;
}

}  // namespace redoubt::topology
