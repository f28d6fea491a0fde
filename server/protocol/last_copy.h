// Whether data that a full copy is about to replace may be the last copy of acknowledged writes. No clock, socket or
// disk.
#pragma once

#include "common/topology/group.h"

namespace redoubt::server {

// `origin` is the group that the data is from. At epoch 0 it is not a whole copy, and cannot be compared: then any loss
// since `whole_in`, the last epoch in which it is known to have been one, may have left it behind.
inline bool may_be_last_copy(const topology::Group& group, const topology::GroupId& id, const topology::GroupId& origin,
                             topology::Position position, topology::Epoch whole_in) {
  if (origin != id) return true;
  if (position.epoch == topology::Epoch{}) return !group.losses.empty() && group.losses.back().epoch > whole_in;
  return group.has_left_behind(position);
}

}  // namespace redoubt::server
