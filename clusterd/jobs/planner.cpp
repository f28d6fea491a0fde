#include "clusterd/jobs/planner.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace redoubt::clusterd {
namespace {

// Memory and load are estimates: a group this close to its share is left alone.
constexpr double kTolerance = 0.02;
// From this many groups on, one more or less changes each share by less than the tolerance. An exact plan would then
// have a tiny step for every group, so plans use up the tolerance of a few groups instead, by slots too.
constexpr std::size_t kManyGroups = 50;
// How much of that tolerance is used where the figures are estimates, so that the next survey still finds a balance.
constexpr double kUsableTolerance = 0.75 * kTolerance;
// Slots this many times heavier than their group's average go first, because few of them are enough.
constexpr double kHeavy = 4;

// Slots by the positions of their source and target among the groups.
using Transfers = std::map<std::pair<std::size_t, std::size_t>, SlotSet>;

Result<std::size_t> position_of(const ClusterUsage& usage, std::string_view name) {
  const auto found = std::ranges::find(usage.groups, name, &GroupUsage::name);
  if (found == usage.groups.end()) return error("group {} is not in the cluster", name);
  return static_cast<std::size_t>(found - usage.groups.begin());
}

Result<double> total_weight(const ClusterUsage& usage) {
  double total = 0;
  for (const GroupUsage& group : usage.groups) {
    if (std::isnan(group.weight) || group.weight < 0 || group.weight > 1e6) {
      return error("the weight of group {} must be between 0 and 1000000", group.name);
    }
    total += group.weight;
  }
  if (total == 0) return error("at least one group needs a weight above 0");
  return total;
}

bool has_many_groups(const ClusterUsage& usage) { return usage.groups.size() >= kManyGroups; }

Plan plan_transfers(const ClusterUsage& usage, const Transfers& transfers) {
  std::vector<topology::JobStep> steps;
  for (const auto& [pair, slots] : transfers) {
    steps.push_back({slots, usage.groups[pair.first].name, usage.groups[pair.second].name});
  }
  return make_plan(usage, steps);
}

// How many slots each group is to have. They add up to what the groups hold.
using Quotas = std::vector<std::size_t>;

Quotas slots_held(const ClusterUsage& usage) {
  Quotas held;
  for (const GroupUsage& group : usage.groups) held.push_back(group.slots.size());
  return held;
}

Transfers meet_quotas(const ClusterUsage& usage, const Quotas& quotas) {
  Quotas held = slots_held(usage);
  Transfers transfers;
  for (std::size_t source = 0, target = 0; source < quotas.size(); ++source) {
    SlotSet spare = usage.groups[source].slots - usage.groups[source].slots.lowest(quotas[source]);
    while (!spare.empty()) {
      while (held.at(target) >= quotas[target]) ++target;
      const SlotSet& given = transfers[{source, target}] = spare.lowest(quotas[target] - held[target]);
      held[target] += given.size();
      spare = spare - given;
    }
  }
  return transfers;
}

Quotas exact_quotas(const ClusterUsage& usage, double weight) {
  const Quotas held = slots_held(usage);
  Quotas quotas;
  std::vector<std::size_t> may_round_up;
  for (const GroupUsage& group : usage.groups) {
    const double share = kSlotCount * group.weight / weight;
    if (group.weight > 0) may_round_up.push_back(quotas.size());
    quotas.push_back(static_cast<std::size_t>(share));
  }
  // The slots left over by rounding stay, if they can, with groups that already hold them.
  std::ranges::sort(may_round_up, {}, [&](std::size_t i) { return std::pair(held[i] <= quotas[i], i); });
  const std::size_t left_over = kSlotCount - std::accumulate(quotas.begin(), quotas.end(), std::size_t{0});
  for (std::size_t i = 0; i < left_over; ++i) ++quotas[may_round_up[i % may_round_up.size()]];
  return quotas;
}

// The numbers of slots that pass for a group's share.
struct Band {
  std::size_t least;
  std::size_t most;

  explicit Band(double share)
      : least(static_cast<std::size_t>(std::min(std::floor(share), std::ceil(share * (1 - kTolerance))))),
        most(static_cast<std::size_t>(std::max(std::ceil(share), std::floor(share * (1 + kTolerance))))) {}
};

// Makes the quotas add up by taking as few groups as it can to the edge of their bands.
void settle_difference(Quotas& quotas, const Quotas& held, const std::vector<Band>& bands) {
  const std::size_t total = std::accumulate(quotas.begin(), quotas.end(), std::size_t{0});
  const bool raise = total < kSlotCount;
  const auto room = [&](std::size_t i) {
    return raise ? bands[i].most - std::min(bands[i].most, quotas[i]) : quotas[i] - std::min(quotas[i], bands[i].least);
  };
  std::vector<std::size_t> order(quotas.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  // A group that gives or takes anyway costs no further step.
  std::ranges::sort(order, std::greater<>(),
                    [&](std::size_t i) { return std::tuple(quotas[i] != held[i], room(i), held[i], held.size() - i); });
  std::size_t left = raise ? kSlotCount - total : total - kSlotCount;
  for (const std::size_t i : order) {
    const std::size_t part = std::min(left, room(i));
    quotas[i] = raise ? quotas[i] + part : quotas[i] - part;
    left -= part;
  }
}

Quotas tolerant_quotas(const ClusterUsage& usage, double weight) {
  const Quotas held = slots_held(usage);
  Quotas quotas = held;
  std::vector<Band> bands;
  for (std::size_t i = 0; i < held.size(); ++i) {
    const double share = kSlotCount * usage.groups[i].weight / weight;
    const Band& band = bands.emplace_back(share);
    if (held[i] < band.least || held[i] > band.most) quotas[i] = static_cast<std::size_t>(share);
  }
  settle_difference(quotas, held, bands);
  return quotas;
}

Quotas exact_drain_quotas(const ClusterUsage& usage, std::size_t drained) {
  Quotas quotas = slots_held(usage);
  const auto by_fullness = [&](std::size_t i) {
    return std::pair(static_cast<double>(quotas[i] + 1) / usage.groups[i].weight, i);
  };
  std::set<std::pair<double, std::size_t>> takers;
  for (std::size_t i = 0; i < quotas.size(); ++i) {
    if (i != drained && usage.groups[i].weight > 0) takers.insert(by_fullness(i));
  }
  for (; quotas[drained] > 0; --quotas[drained]) {
    const std::size_t taker = takers.extract(takers.begin()).value().second;
    ++quotas[taker];
    takers.insert(by_fullness(taker));
  }
  return quotas;
}

// `weight` is that of the groups that stay.
Quotas tolerant_drain_quotas(const ClusterUsage& usage, std::size_t drained, double weight) {
  const Quotas held = slots_held(usage);
  Quotas quotas = held;
  quotas[drained] = 0;
  std::vector<Band> bands;
  for (const GroupUsage& group : usage.groups) {
    bands.emplace_back(bands.size() == drained ? 0 : kSlotCount * group.weight / weight);
  }
  settle_difference(quotas, held, bands);
  return quotas;
}

class CostBalancer {
 public:
  CostBalancer(const ClusterUsage& usage, std::uint64_t SlotUsage::* cost, double weight) : usage_(usage), cost_(cost) {
    const auto total = static_cast<double>(usage.sum(SlotSet::all()).*cost);
    for (const GroupUsage& group : usage.groups) {
      const double share = shares_.emplace_back(total * group.weight / weight);
      excess_.push_back(static_cast<double>(usage.sum(group.slots).*cost) - share);
      const bool is_near = is_near_share(excess_.size() - 1);
      balanced_ = balanced_ && is_near;
      leeway_.push_back(is_near && has_many_groups(usage) ? share * kUsableTolerance : 0);
    }
  }

  Transfers run() {
    if (balanced_) return {};
    std::vector<std::size_t> sources;
    for (std::size_t i = 0; i < excess_.size(); ++i) {
      if (usage_.groups[i].weight > 0 && excess_[i] < 0) targets_.insert(need_of(i));
      if (excess_[i] > 0) sources.push_back(i);
    }
    if (targets_.empty()) return {};
    std::ranges::sort(sources, {}, [&](std::size_t i) { return std::tuple(may_rest(i), -excess_[i], i); });
    for (const std::size_t source : sources) shed(source);
    for (auto& [pair, slots] : transfers_) close_gaps(slots, usage_.groups[pair.first].slots);
    return transfers_;
  }

 private:
  using Need = std::tuple<bool, double, std::size_t>;  // The neediest target sorts first.

  bool is_near_share(std::size_t group) const { return std::abs(excess_[group]) <= shares_[group] * kTolerance; }
  bool may_rest(std::size_t group) const { return has_many_groups(usage_) && is_near_share(group); }
  Need need_of(std::size_t target) const { return {may_rest(target) || excess_[target] >= 0, excess_[target], target}; }
  std::size_t neediest() const { return std::get<2>(*targets_.begin()); }
  bool is_worth_a_step(std::size_t source, std::size_t target) const { return !may_rest(source) || !may_rest(target); }

  double cost(Slot slot) const { return static_cast<double>(usage_.slots[index_of(slot)].*cost_); }

  // Heavy slots first; the rest from the top down, so that they leave in ranges.
  std::vector<Slot> candidates(const SlotSet& held) const {
    const double heavy = kHeavy * static_cast<double>(usage_.sum(held).*cost_) / static_cast<double>(held.size());
    std::vector<Slot> slots = held.slots();
    std::erase_if(slots, [&](Slot slot) { return cost(slot) == 0; });
    std::ranges::sort(slots, std::greater<>(),
                      [&](Slot slot) { return std::pair(cost(slot) > heavy ? cost(slot) : 0, slot); });
    return slots;
  }

  void shed(std::size_t source) {
    std::vector<Slot> too_big;
    std::optional<std::size_t> taker;  // Kept for as long as it has room, since each other one costs a step.
    for (const Slot slot : candidates(usage_.groups[source].slots)) {
      const auto has_room = [&](std::size_t i) { return cost(slot) <= leeway_[i] - excess_[i]; };
      const bool can_spare = cost(slot) <= leeway_[source] + excess_[source];
      const bool needs_another = can_spare && !(taker && has_room(*taker));
      if (needs_another && has_room(neediest()) && is_worth_a_step(source, neediest())) taker = neediest();
      if (can_spare && taker && has_room(*taker)) {
        give(slot, source, *taker);
      } else {
        too_big.push_back(slot);
      }
    }
    // A slot that overshoots is still worth moving if it leaves the two groups clearly closer than they were.
    std::ranges::sort(too_big, {}, [&](Slot slot) { return std::pair(cost(slot), kSlotCount - index_of(slot)); });
    for (const Slot slot : too_big) {
      const std::size_t target = neediest();
      const bool closer = excess_[source] > 0 && cost(slot) < (excess_[source] - excess_[target]) * (1 - kTolerance);
      if ((closer && is_worth_a_step(source, target)) || usage_.groups[source].weight == 0) give(slot, source, target);
    }
  }

  void give(Slot slot, std::size_t source, std::size_t target) {
    transfers_[{source, target}].add(slot);
    excess_[source] -= cost(slot);
    targets_.erase(need_of(target));
    excess_[target] += cost(slot);
    targets_.insert(need_of(target));
  }

  // Unused slots between two that move cost nothing to take along, and keep the map short.
  void close_gaps(SlotSet& slots, const SlotSet& held) const {
    SlotSet gaps;
    const auto ranges = slots.ranges();
    for (std::size_t i = 1; i < ranges.size(); ++i) {
      const SlotSet gap = SlotSet::range(index_of(ranges[i - 1].last) + 1, index_of(ranges[i].first) - 1);
      if (!held.contains(gap)) continue;
      const SlotUsage used = usage_.sum(gap);
      if (used.bytes == 0 && used.load == 0) gaps.add(gap.ranges().front());
    }
    slots = slots | gaps;
  }

  const ClusterUsage& usage_;
  std::uint64_t SlotUsage::* cost_;
  std::vector<double> shares_;
  std::vector<double> excess_;  // Over each group's share.
  std::vector<double> leeway_;  // How far it may be taken past its share, to spare other groups a step.
  bool balanced_ = true;
  std::set<Need> targets_;
  Transfers transfers_;
};

}  // namespace

std::optional<Measure> parse_measure(std::string_view text) {
  if (text == "slots") return Measure::kSlots;
  if (text == "memory") return Measure::kMemory;
  if (text == "load") return Measure::kLoad;
  return std::nullopt;
}

Result<Plan> plan_migration(const ClusterUsage& usage, const SlotSet& slots, std::string_view to) {
  const std::size_t target = TRY(position_of(usage, to));
  Transfers transfers;
  for (std::size_t source = 0; source < usage.groups.size(); ++source) {
    if (source != target) transfers[{source, target}] = usage.groups[source].slots & slots;
  }
  return plan_transfers(usage, transfers);
}

Result<Plan> plan_drain(const ClusterUsage& usage, std::string_view group) {
  const std::size_t drained = TRY(position_of(usage, group));
  const double weight = TRY(total_weight(usage)) - usage.groups[drained].weight;
  if (weight <= 0) return error("no other group can take the slots of group {}", group);
  const Quotas quotas =
      has_many_groups(usage) ? tolerant_drain_quotas(usage, drained, weight) : exact_drain_quotas(usage, drained);
  return plan_transfers(usage, meet_quotas(usage, quotas));
}

Result<Plan> plan_rebalance(const ClusterUsage& usage, Measure measure) {
  const double weight = TRY(total_weight(usage));
  if (measure == Measure::kSlots) {
    const Quotas quotas = has_many_groups(usage) ? tolerant_quotas(usage, weight) : exact_quotas(usage, weight);
    return plan_transfers(usage, meet_quotas(usage, quotas));
  }
  const auto cost = measure == Measure::kMemory ? &SlotUsage::bytes : &SlotUsage::load;
  return plan_transfers(usage, CostBalancer(usage, cost, weight).run());
}

}  // namespace redoubt::clusterd
