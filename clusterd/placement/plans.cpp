#include "clusterd/placement/plans.h"

#include <algorithm>

#include "clusterd/monitoring/wording.h"
#include "clusterd/placement/primaries.h"
#include "clusterd/placement/spare_choice.h"
#include "clusterd/placement/voter_plans.h"
#include "common/topology/job_lifecycle.h"

namespace redoubt::clusterd::placement {
namespace {

using Step = topology::PlacementStep;

constexpr std::string_view kPlanIsFull = "The rest does not fit in one job, and is left for another.";

// Why nothing may be done to the group now. Empty if nothing stands in the way.
std::string obstacle_in(const Layout& layout, const GroupLayout& group, Initiative initiative) {
  if (group.group->stock) return "its nodes are stock servers";
  if (group.group->settings.maintenance) return "the group is in maintenance";
  if (!group.job.empty()) return fmt::format("job {} is at work on the group", group.job.text);
  if (!group.serves) return "the group has no primary to copy";
  if (initiative == Initiative::kUnasked && layout.cancelled.contains(group.group->name)) {
    return "an operator has lately cancelled a job for the group";
  }
  return "";
}

void replace_seat(Layout& layout, Plan& plan, GroupLayout& group, Seat& seat, const Vacancy& vacancy, Spare& spare,
                  std::string_view cause) {
  Pick pick = take_spare(layout, vacancy, spare);
  plan.steps.push_back({.kind = Step::Kind::kReplaceNode,
                        .group = group.group->name,
                        .from = seat.party,
                        .to = pick.seat.party,
                        .reason = fmt::format("{} {} is chosen. {}", cause, describe(spare.party), pick.reason)});
  // The old node keeps its memory until its copy is discarded, so that stays committed.
  --layout.hosts[seat.spot.host].nodes;
  if (&seat == &group.seats[group.primary]) {
    --layout.hosts[seat.spot.host].primaries;
    ++layout.hosts[pick.seat.spot.host].primaries;
  }
  pick.seat.priority = seat.priority;
  pick.seat.can_lead = seat.priority > 0;
  seat = std::move(pick.seat);
}

void add_switchover(Plan& plan, GroupLayout& group, std::size_t to, std::string reason) {
  plan.steps.push_back({.kind = Step::Kind::kSwitchover,
                        .group = group.group->name,
                        .from = group.seats[group.primary].party,
                        .to = group.seats[to].party,
                        .reason = std::move(reason)});
  group.primary = to;
}

void repair_seat(Layout& layout, Plan& plan, GroupLayout& group, Seat& seat, Initiative initiative) {
  const std::string& name = group.group->name;
  const Millis delay = group.group->settings.replace_after;
  const bool is_asked = initiative == Initiative::kAsked;
  if (!is_asked && seat.down_for < delay) return;
  const std::string subject = fmt::format("{} of group {} is down", describe(seat.party), name);
  std::string obstacle = obstacle_in(layout, group, initiative);
  if (seat.in_maintenance) obstacle = "it is in maintenance";
  if (delay == Millis(0)) obstacle = "the group's replace_after_ms is 0";
  if (!obstacle.empty()) {
    return plan.unmet.push_back(
        {name, fmt::format("{}, and is not replaced: {}.", subject, obstacle), false, !group.serves});
  }

  Vacancy vacancy = vacancy_in(layout, group, &seat);
  if (is_asked || (!layout.zones[seat.spot.zone].is_alive && seat.down_for >= delay * kZonePatience)) {
    vacancy.most.zone = kAnyNumber;
  }
  Spare* spare = find_spare(layout, vacancy);
  if (spare == nullptr) {
    return plan.unmet.push_back(
        {name, fmt::format("{}, and no spare can replace it: {}.", subject, explain_shortage(layout, vacancy)), true});
  }
  if (!plan.has_room()) return;
  replace_seat(layout, plan, group, seat, vacancy, *spare,
               fmt::format("{} has been down for {}.", describe(seat.party), spoken(seat.down_for)));
}

// The seats that the group's primary may have, best priority and preferred zone permitting. None if it must stay.
std::vector<std::size_t> leaders_of(const Layout& layout, const GroupLayout& group, bool keeps_priority) {
  const Seat& primary = group.seats[group.primary];
  const std::string& zone = group.group->settings.primary_zone;
  std::vector<std::size_t> fit;
  for (std::size_t i = 0; i < group.seats.size(); ++i) {
    const Seat& seat = group.seats[i];
    if (!seat.can_lead || !layout.hosts[seat.spot.host].is_open()) continue;
    if (&seat != &primary && layout.shunned.contains({group.group->name, seat.party.id})) continue;
    fit.push_back(i);
  }
  // Priorities are the operator's word on who should lead, and come before the zone, as they do in a switchover.
  if (keeps_priority && primary.priority > 0) {
    std::erase_if(fit, [&](std::size_t i) { return group.seats[i].priority > primary.priority; });
  }
  const auto is_elsewhere = [&](std::size_t i) { return group.seats[i].party.zone != zone; };
  if (!zone.empty() && !std::ranges::all_of(fit, is_elsewhere)) std::erase_if(fit, is_elsewhere);
  return fit;
}

// Moves the count of primaries with it.
std::size_t move_to_idlest(Layout& layout, const GroupLayout& group, const std::vector<std::size_t>& leaders) {
  const auto rank = [&](std::size_t i) {
    return std::pair(group.seats[i].priority, layout.hosts[group.seats[i].spot.host].primaries);
  };
  const std::size_t idlest = std::ranges::min(leaders, {}, rank);
  --layout.hosts[group.seats[group.primary].spot.host].primaries;
  ++layout.hosts[group.seats[idlest].spot.host].primaries;
  return idlest;
}

void drain_group(Layout& layout, Plan& plan, GroupLayout& group, std::size_t host, Initiative initiative) {
  const auto is_there = [&](const Seat& seat) { return seat.spot.host == host; };
  if (std::ranges::none_of(group.seats, is_there)) return;
  const std::string& name = group.group->name;
  const std::string& host_name = layout.hosts[host].mark.name;
  if (const std::string obstacle = obstacle_in(layout, group, initiative); !obstacle.empty()) {
    return plan.unmet.push_back({name, fmt::format("Group {} cannot leave host {}: {}.", name, host_name, obstacle)});
  }
  const std::string cause = fmt::format("Host {} is being drained.", host_name);
  const std::vector<std::size_t> leaders = leaders_of(layout, group, false);
  if (is_there(group.seats[group.primary]) && !leaders.empty() && plan.has_room()) {
    const std::size_t to = move_to_idlest(layout, group, leaders);
    add_switchover(plan, group, to,
                   fmt::format("{} Of the replicas that are best placed to take over, {} has the host with the fewest "
                               "primaries.",
                               cause, describe(group.seats[to].party)));
  }
  for (Seat& seat : group.seats) {
    if (!is_there(seat)) continue;
    Vacancy vacancy = vacancy_in(layout, group, &seat);
    vacancy.most.zone = kAnyNumber;
    if (Spare* spare = find_spare(layout, vacancy)) {
      if (plan.has_room()) replace_seat(layout, plan, group, seat, vacancy, *spare, cause);
      continue;
    }
    plan.unmet.push_back(
        {name,
         fmt::format("{} of group {} cannot leave host {}, since no spare can replace it: {}.",
                     net::to_string(seat.party.address), name, host_name, explain_shortage(layout, vacancy)),
         true});
  }
}

// Empty if the group may be balanced.
std::string balance_obstacle_in(const Layout& layout, const GroupLayout& group, Initiative initiative) {
  if (std::string obstacle = obstacle_in(layout, group, initiative); !obstacle.empty()) return obstacle;
  if (!group.is_healthy) return "the group is not healthy";
  if (std::ranges::any_of(group.seats, &Seat::in_maintenance)) return "one of its nodes is in maintenance";
  if (initiative == Initiative::kAsked) return "";
  const auto announces = [](const topology::Node& node) { return node.site && node.site->announces; };
  const Millis delay = group.group->settings.replace_after;
  const bool is_due = delay > Millis(0) && std::min(group.healthy_for, layout.calm_for) >= delay;
  return is_due && std::ranges::all_of(group.group->nodes, announces) ? "" : "it waits to be asked";
}

// Replaces one replica, if a spare is less crowded in one respect and no more so in the other. A primary is never more
// crowded than the replica that crowds it.
bool mend_spread(Layout& layout, Plan& plan, GroupLayout& group) {
  std::vector<std::pair<Crowding, Seat*>> crowded;
  for (Seat& seat : group.seats) {
    const bool is_new = group.group->find(topology::NodeId{seat.party.id}) == nullptr;
    if (&seat == &group.seats[group.primary] || is_new) continue;
    const Crowding crowding = vacancy_in(layout, group, &seat).most;
    if (crowding.host > 0 || (crowding.zone > 0 && layout.zones.size() > 1)) crowded.emplace_back(crowding, &seat);
  }
  std::ranges::sort(crowded, std::greater<>(), [&](const auto& each) {
    return std::tuple(each.first.host, each.first.zone, layout.hosts[each.second->spot.host].nodes,
                      group.seats.data() - each.second);
  });
  for (const auto& [crowding, seat] : crowded) {
    const Vacancy vacancy = vacancy_in(layout, group, seat);
    Spare* spare = find_spare(layout, vacancy);
    if (spare == nullptr || crowding_at(spare->spot, vacancy.others) == crowding || !plan.has_room()) continue;
    replace_seat(layout, plan, group, *seat, vacancy, *spare,
                 fmt::format("{} shares its {} with {} of the group.", describe(seat->party),
                             crowding.host > 0 ? "host" : "zone",
                             counted(crowding.host > 0 ? crowding.host : crowding.zone, "other node")));
    return true;
  }
  return false;
}

// `hosts` and `zones` count those that could take a node.
void note_poor_spread(Plan& plan, const GroupLayout& group, std::size_t hosts, std::size_t zones) {
  std::set<std::size_t> own_hosts;
  std::set<std::size_t> own_zones;
  for (const Seat& seat : group.seats) {
    own_hosts.insert(seat.spot.host);
    own_zones.insert(seat.spot.zone);
  }
  const std::size_t size = group.seats.size();
  const bool lacks_host = own_hosts.size() < std::min(size, hosts);
  if (!lacks_host && own_zones.size() >= std::min(size, zones)) return;
  const std::string& name = group.group->name;
  plan.unmet.push_back(
      {name,
       fmt::format("Group {} has {} {}, and lacks a spare that fits {}.", name, counted(size, "node"),
                   lacks_host ? "on " + counted(own_hosts.size(), "host") : "in " + counted(own_zones.size(), "zone"),
                   lacks_host ? "on another host" : "in another zone"),
       true});
}

void level_primaries(Layout& layout, Plan& plan, const std::vector<GroupLayout*>& groups) {
  const std::vector<Host> before = layout.hosts;
  std::vector<Leadership> leaderships;
  for (const GroupLayout* group : groups) {
    Leadership& leadership = leaderships.emplace_back(group->seats, leaders_of(layout, *group, true), group->primary);
    if (leadership.options.empty()) leadership.options = {group->primary};
    if (std::ranges::count(leadership.options, group->primary) > 0) continue;
    leadership.chosen = move_to_idlest(layout, *group, leadership.options);
  }
  even_out(layout.hosts, leaderships, topology::kMostPlacementSteps + 1);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    GroupLayout& group = *groups[i];
    const Seat& from = group.seats[group.primary];
    const Seat& to = group.seats[leaderships[i].chosen];
    const std::string& zone = group.group->settings.primary_zone;
    const bool is_for_zone = !zone.empty() && from.party.zone != zone && to.party.zone == zone;
    if ((from.spot.host == to.spot.host && !is_for_zone) || !plan.has_room()) continue;
    const auto load = [&](const Seat& seat) {
      return fmt::format("host {} from {} to {}", seat.party.host, before[seat.spot.host].primaries,
                         layout.hosts[seat.spot.host].primaries);
    };
    add_switchover(plan, group, leaderships[i].chosen,
                   is_for_zone
                       ? fmt::format("The group prefers zone {} for its primary.", zone)
                       : fmt::format("It evens out the primaries. The plan takes {}, and {}.", load(from), load(to)));
  }
}

}  // namespace

bool Plan::has_room(std::size_t count) {
  if (steps.size() + count <= topology::kMostPlacementSteps) return true;
  if (unmet.empty() || unmet.front().text != kPlanIsFull) unmet.insert(unmet.begin(), {"", std::string(kPlanIsFull)});
  return false;
}

Plan plan_repair(Layout& layout, const Policy& policy, Initiative initiative) {
  Plan plan;
  plan_voter_repair(layout, policy, initiative, plan);
  std::vector<std::pair<std::ptrdiff_t, GroupLayout*>> hurt;
  for (GroupLayout& group : layout.groups) {
    const std::ptrdiff_t lost = std::ranges::count_if(group.seats, &Seat::is_lost);
    if (lost > 0) hurt.emplace_back(std::ssize(group.seats) - lost, &group);
  }
  // Those with the fewest copies left have the first choice of spares.
  std::ranges::sort(hurt);
  for (const auto& [left, group] : hurt) {
    for (Seat& seat : group->seats) {
      if (seat.is_lost) repair_seat(layout, plan, *group, seat, initiative);
    }
  }
  return plan;
}

Plan plan_host_drain(Layout& layout, std::size_t host, Initiative initiative) {
  layout.hosts[host].mark.drained = true;
  for (Spare& spare : layout.spares) spare.is_taken |= spare.spot.host == host;
  Plan plan;
  plan_voter_drain(layout, host, initiative, plan);
  for (GroupLayout& group : layout.groups) drain_group(layout, plan, group, host, initiative);
  return plan;
}

Plan plan_balance(Layout& layout, Initiative initiative) {
  Plan plan;
  if (initiative == Initiative::kAsked) plan_voter_spread(layout, initiative, plan);
  const auto is_usable = [](const Host& host) { return host.is_alive && host.is_open(); };
  const auto hosts = static_cast<std::size_t>(std::ranges::count_if(layout.hosts, is_usable));
  const auto is_named = [](const Zone& zone) { return zone.is_alive && !zone.name.empty(); };
  const auto zones = static_cast<std::size_t>(std::ranges::count_if(layout.zones, is_named));
  std::vector<GroupLayout*> movable;
  for (GroupLayout& group : layout.groups) {
    const std::string& name = group.group->name;
    if (const std::string obstacle = balance_obstacle_in(layout, group, initiative); !obstacle.empty()) {
      plan.unmet.push_back({name, fmt::format("Group {} is left as it is: {}.", name, obstacle)});
      continue;
    }
    while (plan.steps.size() < topology::kMostPlacementSteps && mend_spread(layout, plan, group)) {
    }
    if (plan.has_room()) note_poor_spread(plan, group, hosts, zones);
    movable.push_back(&group);
  }
  level_primaries(layout, plan, movable);
  return plan;
}

Plan plan_even_primaries(Layout& layout) {
  std::vector<GroupLayout*> movable;
  for (GroupLayout& group : layout.groups) {
    if (balance_obstacle_in(layout, group, Initiative::kAsked).empty()) movable.push_back(&group);
  }
  Plan plan;
  level_primaries(layout, plan, movable);
  return plan;
}

// One host, however large a part of the fleet it is, is an ordinary loss. So are two nodes.
std::optional<std::string> find_wide_outage(const Layout& layout) {
  constexpr std::size_t kFewNodes = 2;
  std::size_t nodes = 0;
  std::size_t lost = 0;
  std::set<std::size_t> struck;
  for (const GroupLayout& group : layout.groups) {
    for (const Seat& seat : group.seats) {
      ++nodes;
      if (!seat.is_lost || seat.in_maintenance || layout.hosts[seat.spot.host].mark.drained) continue;
      ++lost;
      struck.insert(seat.spot.host);
    }
  }
  const auto hosts = static_cast<std::size_t>(std::ranges::count_if(layout.hosts, &Host::nodes));
  const auto is_dead = [&](std::size_t host) { return !layout.hosts[host].is_alive; };
  const auto dead = static_cast<std::size_t>(std::ranges::count_if(struck, is_dead));
  if (dead > 1 && dead * 3 >= hosts) return fmt::format("{} of the {} hosts that run nodes are down.", dead, hosts);
  const bool is_wide = hosts == 1 ? lost * 2 > nodes : struck.size() > 1 && lost * 3 > nodes;
  if (lost > kFewNodes && is_wide) return fmt::format("{} of the fleet's {} nodes are down.", lost, nodes);
  return std::nullopt;
}

}  // namespace redoubt::clusterd::placement
