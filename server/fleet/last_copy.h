// Whether data that a full copy is about to replace may be the last copy of acknowledged writes. No clock, socket or
// disk.
#pragma once

#include <algorithm>

#include "common/topology/group.h"

namespace redoubt::server {

// `origin` is the group that the data is from. At epoch 0 it is not a whole copy, and cannot be compared.
inline bool may_be_last_copy(const topology::Group& group, const topology::GroupId& id, const topology::GroupId& origin,
                             topology::Position position) {
  if (origin != id) return true;
  if (position.epoch == topology::Epoch{}) return !std::ranges::all_of(group.losses, &topology::Loss::acknowledged);
  return group.has_left_behind(position);
}

}  // namespace redoubt::server
