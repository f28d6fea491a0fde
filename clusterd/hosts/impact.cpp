#include "clusterd/hosts/impact.h"

#include <algorithm>

#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd {

namespace {

// A group's nodes after the loss.
struct Remains {
  bool has_primary = false;
  std::size_t nodes = 0;
  std::size_t holders = 0;  // Of the data, as recorded.
  bool lost_holder = false;
  const NodeReport* successor = nullptr;
};

Remains remains_of(const GroupReport& report, FunctionRef<bool(const NodeReport&)> is_lost) {
  Remains remains;
  for (const NodeReport& node : report.nodes) {
    // An `async` replica whose link is down still has its copy.
    const bool holds = node.in_sync || node.can_take_over();
    remains.lost_holder = remains.lost_holder || (holds && is_lost(node));
    if (is_lost(node) || !node.is_up()) continue;
    ++remains.nodes;
    remains.holders += holds ? 1 : 0;
    remains.has_primary = remains.has_primary || node.is_primary;
    if (node.rank && (remains.successor == nullptr || node.rank < remains.successor->rank)) remains.successor = &node;
  }
  return remains;
}

std::optional<Stoppage> obstacle_to_failover(const topology::Group& group, std::size_t quorum, Votes votes,
                                             const Remains& remains) {
  if (remains.successor == nullptr) return Stoppage::kNoSuccessor;
  if (group.settings.maintenance) return Stoppage::kMaintenance;
  if (!votes.has_majority()) return Stoppage::kNoMajorityToPromote;
  if (votes.left < quorum) return Stoppage::kBelowQuorum;
  return std::nullopt;
}

// For a group that has a primary, old or new.
std::optional<Stoppage> obstacle_to_writes(const GroupReport& report, Votes votes, const Remains& remains) {
  const topology::Group& group = report.group;
  if (group.stock || group.source) return std::nullopt;
  if (!group.is_sync()) {
    if (!votes.has_majority() && remains.nodes < group.nodes.size()) return Stoppage::kFenced;
    return std::nullopt;
  }
  if (remains.holders < group.min_in_sync()) return Stoppage::kTooFewInSync;
  if (!votes.has_majority() && remains.holders < report.in_sync_count()) return Stoppage::kNoMajorityToDrop;
  return std::nullopt;
}

std::string_view reason_for(Stoppage stoppage) {
  switch (stoppage) {
    case Stoppage::kMaintenance:
      return "it is in maintenance, so it is not failed over";
    case Stoppage::kNoMajorityToPromote:
      return "the sentinels would have no majority to promote a replica";
    case Stoppage::kBelowQuorum:
      return "fewer sentinels than its quorum would be left to suspect the primary";
    case Stoppage::kNoSuccessor:
      return "no replica would be left that may be promoted";
    case Stoppage::kUnfitSuccessor:
      return "the best replica left has a failing disk, or too small a maxmemory";
    case Stoppage::kTooFewInSync:
      return "fewer nodes than its min_in_sync would be left in sync";
    case Stoppage::kNoMajorityToDrop:
      return "the sentinels would have no majority to drop a lost replica";
    case Stoppage::kFenced:
      break;
  }
  return "its primary would hear from neither a majority of the sentinels nor all its replicas";
}

template <typename Test>
std::size_t count_groups(const Impact& impact, Test test) {
  return static_cast<std::size_t>(std::ranges::count_if(impact.groups, test));
}

}  // namespace

GroupImpact predict_impact(const GroupReport& report, std::size_t quorum, Votes votes,
                           FunctionRef<bool(const NodeReport&)> is_lost) {
  const Remains remains = remains_of(report, is_lost);
  GroupImpact impact{.group = report.group.name,
                     .nodes_lost = static_cast<std::size_t>(std::ranges::count_if(report.nodes, is_lost)),
                     .loses_data = remains.lost_holder && remains.holders == 0};
  if (!remains.has_primary) {
    impact.stoppage = obstacle_to_failover(report.group, quorum, votes, remains);
    if (impact.stoppage) return impact;
    impact.fails_over = true;
    impact.may_lose_writes = !report.group.is_sync();
    const NodeReport& successor = *remains.successor;
    if (successor.has_disk_fault() || (successor.status->overfull && !successor.status->evicts)) {
      impact.stoppage = Stoppage::kUnfitSuccessor;
      return impact;
    }
  }
  impact.stoppage = obstacle_to_writes(report, votes, remains);
  return impact;
}

std::size_t Impact::failovers() const { return count_groups(*this, &GroupImpact::fails_over); }
std::size_t Impact::data_losses() const { return count_groups(*this, &GroupImpact::loses_data); }
std::size_t Impact::stoppages() const {
  return count_groups(*this, [](const GroupImpact& group) { return group.stoppage.has_value(); });
}

bool Impact::is_safe() const { return votes.has_majority() && std::ranges::none_of(groups, &GroupImpact::is_harmful); }

void sort_worst_first(std::vector<GroupImpact>& groups) {
  std::ranges::sort(groups, {}, [](const GroupImpact& each) {
    return std::tuple(!each.loses_data, !each.stoppage, !each.may_lose_writes, std::string_view(each.group));
  });
}

std::string describe(const GroupImpact& impact) {
  if (impact.loses_data) return "It would stop, and no live node would be left that holds all its data.";
  const std::string_view loss = impact.may_lose_writes ? " It is async, so it may lose its latest writes." : "";
  if (!impact.stoppage) return fmt::format("It would fail over.{}", loss);
  return fmt::format("It would {}stop taking writes: {}.{}", impact.fails_over ? "fail over, but " : "",
                     reason_for(*impact.stoppage), loss);
}

std::string describe(const Impact& impact) {
  std::vector<std::string> parts;
  const auto tell = [&](std::size_t count, std::string_view what) {
    if (count > 0) parts.push_back(fmt::format("{} would {}", counted(count, "group"), what));
  };
  tell(impact.data_losses(), "lose data");
  tell(impact.stoppages(), "stop taking writes");
  tell(impact.failovers(), "fail over");
  if (const std::size_t count = count_groups(impact, &GroupImpact::may_lose_writes); count > 0) {
    parts.back() += fmt::format(", which may cost {} the latest writes", counted(count, "async group"));
  }
  return fmt::format("{}. The quorum would {}, with {} of {}.", parts.empty() ? "No group would stop" : listed(parts),
                     impact.votes.has_majority() ? "hold" : "be lost", impact.votes.left,
                     counted(impact.votes.voters, "sentinel"));
}

}  // namespace redoubt::clusterd
