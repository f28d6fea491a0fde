#include "clusterd/placement/fleet_order.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "clusterd/placement/spare_choice.h"

namespace redoubt::clusterd::placement {
namespace {

GroupLayout* editable_group(Layout& layout, const std::string& name) {
  const GroupLayout* found = layout.find_group(name);
  return found != nullptr ? &layout.groups[static_cast<std::size_t>(found - layout.groups.data())] : nullptr;
}

void vacate(Layout& layout, GroupLayout& group, std::size_t seat) {
  --layout.hosts[group.seats[seat].spot.host].nodes;
  group.seats.erase(group.seats.begin() + static_cast<std::ptrdiff_t>(seat));
  if (seat > group.primary) return;
  if (seat < group.primary) {
    --group.primary;
    return;
  }
  group.primary = 0;  // Some node that stays takes over.
  group.serves = true;
}

// The named spares are no longer free, and the members that are not named need no drain.
void follow_addresses(Layout& layout, const WantedGroup& wanted) {
  GroupLayout* group = editable_group(layout, wanted.name);
  const auto is_named = [&](const topology::Party& party) {
    return std::ranges::count(wanted.nodes, party.address) > 0;
  };
  Vacancy vacancy{.group = wanted.name,
                  .demand = group != nullptr ? group->demand : Demand{.limit = wanted.memory_limit}};
  for (Spare& spare : layout.spares) {
    if (spare.is_taken || !is_named(spare.party)) continue;
    Pick pick = take_spare(layout, vacancy, spare);
    if (group != nullptr) group->seats.push_back(std::move(pick.seat));
  }
  for (std::size_t seat = group != nullptr ? group->seats.size() : 0; seat-- > 0;) {
    if (!is_named(group->seats[seat].party)) vacate(layout, *group, seat);
  }
}

// Yields the reason.
std::string shed_one(Layout& layout, GroupLayout& group) {
  const auto rank = [&](std::size_t i) {
    const Seat& seat = group.seats[i];
    const Host& host = layout.hosts[seat.spot.host];
    const Crowding crowding = crowding_at(seat.spot, vacancy_in(layout, group, &seat).others);
    return std::tuple(seat.is_lost, i != group.primary, !seat.can_lead, host.mark.drained, crowding.host, crowding.zone,
                      host.nodes);
  };
  std::size_t worst = 0;
  for (std::size_t i = 1; i < group.seats.size(); ++i) worst = rank(i) >= rank(worst) ? i : worst;
  const auto [is_lost, is_replica, cannot_lead, is_drained, on_host, in_zone, load] = rank(worst);
  const Seat& seat = group.seats[worst];
  const std::string_view why = is_lost                                   ? "it is down"
                               : cannot_lead                             ? "it could not take over"
                               : is_drained                              ? "its host is drained"
                               : on_host > 0                             ? "another of its nodes is on that host"
                               : in_zone > 0 && !seat.party.zone.empty() ? "another of its nodes is in that zone"
                                                                         : "no replica's host runs more nodes";
  std::string reason = fmt::format("{} leaves group {}, since {}.", describe(seat.party), group.group->name, why);
  vacate(layout, group, worst);
  return reason;
}

Result<Placed> resize(Layout& layout, GroupLayout& group, const WantedGroup& wanted) {
  if (group.group->stock) return error("Group {} is made of stock servers, so it cannot be given a size.", wanted.name);
  if (!group.job.empty()) {
    return error("Job {} is at work on group {}. Change its size once that has ended.", group.job.text, wanted.name);
  }
  Placed placed;
  while (group.seats.size() > wanted.size) placed.reasons.push_back(shed_one(layout, group));
  while (group.seats.size() < wanted.size) {
    Placed added = TRY(place_node(layout, group));
    const auto id_of = [](const Spare& spare) -> const std::string& { return spare.party.id; };
    const Spare& spare = *std::ranges::find(layout.spares, added.nodes[0].id, id_of);
    group.seats.push_back({.party = spare.party, .spot = spare.spot, .can_lead = true});
    std::ranges::move(added.reasons, std::back_inserter(placed.reasons));
  }
  for (const Seat& seat : group.seats) placed.nodes.push_back(seat.party);
  return placed;
}

}  // namespace

Result<FleetPlacement> place_fleet(Layout& layout, const std::vector<WantedGroup>& groups,
                                   const std::vector<std::string>& drained_hosts) {
  FleetPlacement placement;
  placement.groups.resize(groups.size());
  for (const WantedGroup& wanted : groups) {
    GroupLayout* group = editable_group(layout, wanted.name);
    if (group != nullptr && wanted.memory_limit) group->demand.limit = wanted.memory_limit;
    if (!wanted.nodes.empty()) follow_addresses(layout, wanted);
  }
  // Those with the least freedom choose first: groups that exist, then the largest new ones. Like ones choose together.
  std::map<std::tuple<std::size_t, std::optional<std::uint64_t>, std::string>, std::vector<std::size_t>, std::greater<>>
      batches;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const WantedGroup& wanted = groups[i];
    if (wanted.size == 0) continue;
    if (GroupLayout* group = editable_group(layout, wanted.name)) {
      placement.groups[i] = TRY(resize(layout, *group, wanted));
    } else {
      batches[{wanted.size, wanted.memory_limit, wanted.primary_zone}].push_back(i);
    }
  }
  for (const auto& [kind, members] : batches) {
    GroupOrder order{
        .size = std::get<0>(kind), .demand = {.limit = std::get<1>(kind)}, .primary_zone = std::get<2>(kind)};
    for (const std::size_t i : members) order.names.push_back(groups[i].name);
    const bool others_came_first = std::ranges::any_of(layout.spares, &Spare::is_taken);
    Result<std::vector<Placed>> placed = place_groups(layout, order);
    if (!placed) {
      return error("Group {}{} cannot be placed{}. {}", order.names[0],
                   members.size() > 1 ? fmt::format(" and {} like it", members.size() - 1) : "",
                   others_came_first ? " on the spares that the other groups leave" : "", placed.error().message);
    }
    for (std::size_t i = 0; i < members.size(); ++i) placement.groups[members[i]] = std::move((*placed)[i]);
  }
  for (const std::string& name : drained_hosts) {
    const std::optional<std::size_t> host = layout.find_host(name);
    placement.drains.push_back(host ? plan_host_drain(layout, *host, Initiative::kAsked) : Plan());
  }
  return placement;
}

}  // namespace redoubt::clusterd::placement
