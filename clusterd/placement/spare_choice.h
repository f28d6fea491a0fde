// The one rule by which a spare is chosen for a group, with the reason for it or a sentence on what is lacking.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "clusterd/placement/layout.h"

namespace redoubt::clusterd::placement {

// How many of a group's other members share a spot's zone, and its host.
struct Crowding {
  std::size_t zone = 0;
  std::size_t host = 0;

  auto operator<=>(const Crowding&) const = default;
};

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

Crowding crowding_at(Spot spot, std::span<const Spot> others);

struct Vacancy {
  std::string group;
  std::vector<Spot> others;  // Of the members that stay.
  Crowding most;
  Demand demand;
  std::string primary_zone;
  std::function<bool(const Spare&)> accepts;  // Optional.
  std::span<const std::size_t> zone_supply;   // Optional: by zone. Of equal zones, the better supplied is chosen.
  control::Keeping keeps = control::Keeping::kNothing;  // A replacement keeps no less than the node that leaves.
};

// The vacancy that a seat would leave, where no spot may be more crowded than the seat is. With no seat, a further one.
Vacancy vacancy_in(const Layout& layout, const GroupLayout& group, const Seat* leaving);

// Distinct zones first, then distinct hosts, then the host with the fewest nodes. Null if none fits.
Spare* find_spare(Layout& layout, const Vacancy& vacancy);

struct Pick {
  Seat seat;
  std::string reason;  // Sentences.
};
Pick take_spare(Layout& layout, const Vacancy& vacancy, Spare& spare);

// Why find_spare() found none, such as "of the 2 spares that are ready, 2 are on a host that the group already uses".
std::string explain_shortage(const Layout& layout, const Vacancy& vacancy);

std::string describe(const topology::Party& party);  // "10.0.0.1:6379 (host db-1, zone a)"

}  // namespace redoubt::clusterd::placement
