// With which other groups of its cluster a primary exchanges users. No clock, socket or disk.
#pragma once

#include <vector>

#include "common/topology/node_view.h"

namespace redoubt::server {

// The groups stand in a ring, by name. A group's neighbours are the four nearest on each side, and those 8, 16, 32 and
// so on places away. So each is its neighbours' neighbour, news reaches all in a few steps even with many of them
// down, and a failover costs a few links, not one for every shard.
std::vector<const topology::Group*> neighbour_groups(const topology::NodeView& view);

}  // namespace redoubt::server
