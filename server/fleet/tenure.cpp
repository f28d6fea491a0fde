#include "server/fleet/tenure.h"

namespace redoubt::server {

bool Tenure::is_broken_by(const topology::Group& group, const topology::Member& self) const {
  if (!last_) return false;
  if (group.epoch == last_->epoch && group.primary.run != last_->primary) return true;
  if (!has_left_) return false;
  // A node that heard late of its removal went on confirming, so it may have been added and recorded again meanwhile.
  // That can only have happened in the term that it knew, and a later epoch shows whether the record outlived it.
  if (group.revision <= last_->revision || group.epoch < last_->epoch) return true;
  return group.epoch > last_->epoch && !group.is_in_sync(self);
}

void Tenure::see(const topology::Group* group) {
  has_left_ = group == nullptr;
  if (group != nullptr) last_ = {group->epoch, group->primary.run, group->revision};
}

}  // namespace redoubt::server
