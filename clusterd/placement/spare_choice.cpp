#include "clusterd/placement/spare_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "clusterd/jobs/safeguards.h"
#include "clusterd/monitoring/wording.h"

namespace redoubt::clusterd::placement {
namespace {

enum class Misfit { kSharesHost, kSharesZone, kLimitTooLow, kHostFull, kFailedLately, kNeededElsewhere, kLessDurable };

std::uint64_t limit_under(const Demand& demand, const Spare& spare) {
  return demand.limit.value_or(spare.memory_limit);
}

// One with no limit is expected to grow as the primary may.
std::uint64_t footprint_of(const Demand& demand, const Spare& spare) {
  const std::uint64_t limit = limit_under(demand, spare);
  return std::max(demand.data, limit > 0 ? limit : demand.primary_limit);
}

std::optional<Misfit> misfit_of(const Layout& layout, const Vacancy& vacancy, const Spare& spare) {
  const Crowding crowding = crowding_at(spare.spot, vacancy.others);
  if (crowding.host > vacancy.most.host) return Misfit::kSharesHost;
  if (crowding.zone > vacancy.most.zone) return Misfit::kSharesZone;
  const Demand& demand = vacancy.demand;
  if (demand.keeping_of(spare.keeps) < vacancy.keeps) return Misfit::kLessDurable;
  const std::uint64_t limit = limit_under(demand, spare);
  // A group that is full may still have nodes like its primary.
  if (limit > 0 && limit < demand.data && (demand.primary_limit == 0 || limit < demand.primary_limit)) {
    return Misfit::kLimitTooLow;
  }
  const Host& host = layout.hosts[spare.spot.host];
  if (host.memory > 0 && host.committed + footprint_of(demand, spare) > host.memory) return Misfit::kHostFull;
  if (!layout.shunned.empty() && layout.shunned.contains({vacancy.group, spare.party.id})) return Misfit::kFailedLately;
  if (vacancy.accepts && !vacancy.accepts(spare)) return Misfit::kNeededElsewhere;
  return std::nullopt;
}

std::string in_megabytes(std::uint64_t bytes) { return fmt::format("{} MB", (bytes + (1 << 20) - 1) >> 20); }

std::string explain_spread(const Spare& spare, Crowding crowding) {
  const std::string& zone = spare.party.zone;
  if (crowding.host > 0) {
    return fmt::format("It shares its host with {} of the group, since no other host has a spare that fits.",
                       counted(crowding.host, "node"));
  }
  if (zone.empty()) return "The group has no other node on that host.";
  if (crowding.zone == 0) return fmt::format("The group has no other node in zone {}.", zone);
  return fmt::format(
      "The group has no other node on that host, and no zone with fewer of its nodes than {} has a "
      "spare that fits.",
      zone);
}

}  // namespace

Crowding crowding_at(Spot spot, std::span<const Spot> others) {
  return {static_cast<std::size_t>(std::ranges::count(others, spot.zone, &Spot::zone)),
          static_cast<std::size_t>(std::ranges::count(others, spot.host, &Spot::host))};
}

Vacancy vacancy_in(const Layout& layout, const GroupLayout& group, const Seat* leaving) {
  Vacancy vacancy{
      .group = group.group->name, .demand = group.demand, .primary_zone = group.group->settings.primary_zone};
  for (const Seat& seat : group.seats) {
    if (&seat != leaving) vacancy.others.push_back(seat.spot);
  }
  vacancy.most = leaving != nullptr ? crowding_at(leaving->spot, vacancy.others)
                                    : Crowding{kAnyNumber, layout.hosts.size() == 1 ? kAnyNumber : 0};
  if (leaving != nullptr) {
    vacancy.keeps = leaving->keeps.value_or(group.seats[group.primary].keeps.value_or(control::Keeping::kNothing));
  }
  return vacancy;
}

Spare* find_spare(Layout& layout, const Vacancy& vacancy) {
  const auto is_preferred = [&](Spot spot) {
    return !vacancy.primary_zone.empty() && layout.zones[spot.zone].name == vacancy.primary_zone;
  };
  const auto rank = [&](const Spare& spare) {
    const Host& host = layout.hosts[spare.spot.host];
    const std::size_t supply = vacancy.zone_supply.empty() ? 0 : vacancy.zone_supply[spare.spot.zone];
    return std::tuple(crowding_at(spare.spot, vacancy.others), !is_preferred(spare.spot), kAnyNumber - supply,
                      host.nodes, host.primaries, host.committed);
  };
  Spare* best = nullptr;
  for (Spare& spare : layout.spares) {
    if (spare.is_taken || (best != nullptr && rank(spare) >= rank(*best))) continue;
    if (!misfit_of(layout, vacancy, spare)) best = &spare;
  }
  return best;
}

Pick take_spare(Layout& layout, const Vacancy& vacancy, Spare& spare) {
  Host& host = layout.hosts[spare.spot.host];
  const std::uint64_t footprint = footprint_of(vacancy.demand, spare);
  std::string reason =
      fmt::format("{} Its host runs {}", explain_spread(spare, crowding_at(spare.spot, vacancy.others)),
                  counted(host.nodes, "other node"));
  if (host.memory > 0 && footprint > 0) {
    reason += fmt::format(", and has {} left for the {} that this one needs",
                          in_megabytes(host.memory - host.committed), in_megabytes(footprint));
  }
  spare.is_taken = true;
  host.committed += footprint;
  ++host.nodes;
  return {{.party = spare.party,
           .spot = spare.spot,
           .footprint = footprint,
           .can_lead = true,
           .keeps = vacancy.demand.keeping_of(spare.keeps)},
          reason + '.'};
}

std::string explain_shortage(const Layout& layout, const Vacancy& vacancy) {
  const std::array<std::string, 7> misfits = {
      "on a host that the group already uses",
      "in a zone that the group already uses",
      "with a maxmemory too low for its data",
      "on a host with too little memory left",
      "that lately failed to join it",
      "that other groups need",
      fmt::format("that would keep less on disk than the node to be replaced, which keeps {}",
                  describe_keeping(vacancy.keeps))};
  std::vector<std::size_t> counts(misfits.size());
  std::size_t left = 0;
  for (const Spare& spare : layout.spares) {
    const std::optional<Misfit> misfit = spare.is_taken ? std::nullopt : misfit_of(layout, vacancy, spare);
    if (misfit) ++counts[static_cast<std::size_t>(*misfit)];
    left += spare.is_taken ? 0 : 1;
  }
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(fmt::format("{} {}", counted(counts[i], "spare"), misfits[i]));
  }
  if (layout.spares_with_data > 0) parts.push_back(counted(layout.spares_with_data, "spare") + " holding data");
  if (!parts.empty()) return "the fleet has only " + listed(parts);
  return layout.spares.size() > left ? "no spare is left" : "no spare is ready";
}

std::string describe(const topology::Party& party) {
  std::vector<std::string> places;
  if (party.host != party.address.host) places.push_back("host " + party.host);
  if (!party.zone.empty()) places.push_back("zone " + party.zone);
  const std::string address = net::to_string(party.address);
  return places.empty() ? address : fmt::format("{} ({})", address, fmt::join(places, ", "));
}

}  // namespace redoubt::clusterd::placement
