#include "server/protocol/neighbours.h"

#include <bit>

namespace redoubt::server {

std::vector<const topology::Group*> neighbour_groups(const topology::NodeView& view) {
  constexpr std::size_t kNearest = 4;
  const auto own =
      static_cast<std::size_t>(std::distance(view.others.begin(), view.others.lower_bound(view.group->name)));
  std::vector<const topology::Group*> neighbours;
  std::size_t index = 0;
  for (const topology::Group& other : view.others) {
    const std::size_t apart = index < own ? own - index : index + 1 - own;
    const std::size_t distance = std::min(apart, view.others.size() + 1 - apart);
    if (distance <= kNearest || std::has_single_bit(distance)) neighbours.push_back(&other);
    ++index;
  }
  return neighbours;
}

}  // namespace redoubt::server
