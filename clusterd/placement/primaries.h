// Spreads primaries over the hosts as evenly as the groups' members allow.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "clusterd/placement/layout.h"

namespace redoubt::clusterd::placement {

struct Leadership {
  std::span<const Seat> seats;
  std::vector<std::size_t> options;  // Places in `seats`, with `chosen` among them.
  std::size_t chosen = 0;
};

// Changes `chosen`, and the hosts' counts of primaries, until no chain of changes would take a primary from one host
// to another that has at least two fewer. It stops early after about `most` changes.
void even_out(std::vector<Host>& hosts, std::span<Leadership> groups, std::size_t most);

}  // namespace redoubt::clusterd::placement
