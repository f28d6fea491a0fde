#include "clusterd/placement/new_groups.h"

#include <algorithm>

#include "clusterd/monitoring/wording.h"
#include "clusterd/placement/primaries.h"
#include "clusterd/placement/spare_choice.h"

namespace redoubt::clusterd::placement {
namespace {

constexpr std::string_view kHowToGetSpares = "Start more nodes with --sentinels, or see `redoubt spare list`.";

struct Supply {
  std::vector<std::size_t> by_host;
  std::vector<std::size_t> by_zone;

  // Each group can use one spare of a host.
  std::size_t usable_by(std::size_t groups) const {
    std::size_t total = 0;
    for (const std::size_t count : by_host) total += std::min(count, groups);
    return total;
  }
};

Supply supply_in(const Layout& layout) {
  Supply supply{std::vector<std::size_t>(layout.hosts.size()), std::vector<std::size_t>(layout.zones.size())};
  for (const Spare& spare : layout.spares) {
    if (spare.is_taken) continue;
    ++supply.by_host[spare.spot.host];
    ++supply.by_zone[spare.spot.zone];
  }
  return supply;
}

Status check_supply(const Layout& layout, const GroupOrder& order) {
  const Supply supply = supply_in(layout);
  const std::size_t needed = order.names.size() * order.size;
  const std::size_t ready = supply.usable_by(kAnyNumber);
  const std::size_t usable = layout.hosts.size() == 1 ? ready : supply.usable_by(order.names.size());
  if (usable >= needed) return {};
  const auto hosts = static_cast<std::size_t>(std::ranges::count_if(supply.by_host, std::identity()));
  const std::string with_data =
      layout.spares_with_data > 0 ? fmt::format(", and {} holding data", layout.spares_with_data) : "";
  return error("This needs {}, with each group's on {}. The fleet has {} ready, on {}{}, so it lacks {}{}. {}",
               counted(needed, "spare"), counted(order.size, "different host"), ready, counted(hosts, "host"),
               with_data, needed - usable, usable < ready ? " on other hosts" : "", kHowToGetSpares);
}

// `groups_left` counts this one.
Result<std::vector<Pick>> pick_members(Layout& layout, const GroupOrder& order, const std::string& name,
                                       std::size_t groups_left) {
  const Supply supply = supply_in(layout);
  const bool is_one_host = layout.hosts.size() == 1;
  // A host with a spare for every group that is left wastes one each time that it is passed over.
  const auto is_plentiful = [&](std::size_t count) { return count >= groups_left; };
  std::ptrdiff_t owed = std::ranges::count_if(supply.by_host, is_plentiful) +
                        static_cast<std::ptrdiff_t>(groups_left * order.size) -
                        static_cast<std::ptrdiff_t>(supply.usable_by(groups_left));
  Vacancy vacancy{.group = name,
                  .most = {kAnyNumber, is_one_host ? kAnyNumber : 0},
                  .demand = order.demand,
                  .primary_zone = order.primary_zone};
  // A zone that has enough for every group need not be saved for later ones.
  std::vector<std::size_t> zone_supply = supply.by_zone;
  for (std::size_t& count : zone_supply) count = std::min(count, groups_left);
  vacancy.zone_supply = zone_supply;
  std::vector<Pick> picks;
  vacancy.accepts = [&](const Spare& spare) {
    return is_one_host || std::cmp_less(owed, order.size - picks.size()) ||
           is_plentiful(supply.by_host[spare.spot.host]);
  };
  while (picks.size() < order.size) {
    Spare* spare = find_spare(layout, vacancy);
    if (spare == nullptr) {
      return error("Group {} lacks a spare for node {} of {}: {}. {}", name, picks.size() + 1, order.size,
                   explain_shortage(layout, vacancy), kHowToGetSpares);
    }
    owed -= is_plentiful(supply.by_host[spare->spot.host]) ? 1 : 0;
    picks.push_back(take_spare(layout, vacancy, *spare));
    vacancy.others.push_back(spare->spot);
  }
  return picks;
}

Leadership choose_first_primary(Layout& layout, std::span<const Seat> seats, const std::string& primary_zone) {
  Leadership leadership{.seats = seats};
  const auto is_preferred = [&](const Seat& seat) { return !primary_zone.empty() && seat.party.zone == primary_zone; };
  const bool has_preferred = std::ranges::any_of(seats, is_preferred);
  for (std::size_t i = 0; i < seats.size(); ++i) {
    if (!has_preferred || is_preferred(seats[i])) leadership.options.push_back(i);
  }
  const auto load = [&](std::size_t seat) { return layout.hosts[seats[seat].spot.host].primaries; };
  leadership.chosen = std::ranges::min(leadership.options, {}, load);
  ++layout.hosts[seats[leadership.chosen].spot.host].primaries;
  return leadership;
}

std::string explain_primary(const Layout& layout, const Seat& primary, const std::string& primary_zone) {
  const std::string load =
      fmt::format("keeps the primaries even: its host will run {} of them", layout.hosts[primary.spot.host].primaries);
  if (primary_zone.empty()) return "That " + load;
  if (primary.party.zone == primary_zone) return fmt::format("It is in the preferred zone, and that {}", load);
  return fmt::format("The preferred zone {} has no spare that fits, and this {}", primary_zone, load);
}

}  // namespace

Result<std::vector<Placed>> place_groups(Layout& layout, const GroupOrder& order) {
  TRY(check_supply(layout, order));
  const std::size_t count = order.names.size();
  std::vector<Placed> placed(count);
  std::vector<std::vector<Seat>> seats(count);
  std::vector<Leadership> leaderships;
  for (std::size_t i = 0; i < count; ++i) {
    std::vector<Pick> picks = TRY(pick_members(layout, order, order.names[i], count - i));
    for (Pick& pick : picks) {
      placed[i].reasons.push_back(
          fmt::format("{} joins group {}. {}", describe(pick.seat.party), order.names[i], pick.reason));
      placed[i].nodes.push_back(pick.seat.party);
      seats[i].push_back(std::move(pick.seat));
    }
    leaderships.push_back(choose_first_primary(layout, seats[i], order.primary_zone));
  }
  even_out(layout.hosts, leaderships, kAnyNumber);
  for (std::size_t i = 0; i < count; ++i) {
    const Seat& primary = seats[i][leaderships[i].chosen];
    std::swap(placed[i].nodes.front(), placed[i].nodes[leaderships[i].chosen]);
    placed[i].reasons.push_back(fmt::format("Group {} is created, with {} as its primary. {}.", order.names[i],
                                            net::to_string(primary.party.address),
                                            explain_primary(layout, primary, order.primary_zone)));
  }
  return placed;
}

Result<Placed> place_node(Layout& layout, const GroupLayout& group) {
  const Vacancy vacancy = vacancy_in(layout, group, nullptr);
  Spare* spare = find_spare(layout, vacancy);
  if (spare == nullptr) {
    return error("Group {} lacks a spare: {}. {}", vacancy.group, explain_shortage(layout, vacancy), kHowToGetSpares);
  }
  const Pick pick = take_spare(layout, vacancy, *spare);
  return Placed{{pick.seat.party},
                {fmt::format("{} becomes a replica in group {}, and takes a full copy. {}", describe(pick.seat.party),
                             vacancy.group, pick.reason)}};
}

}  // namespace redoubt::clusterd::placement
