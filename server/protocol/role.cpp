#include "server/protocol/role.h"

namespace redoubt::server {

Role role_for(const topology::NodeView& view, const topology::Member& self) {
  if (!view.group) return {};
  const topology::Group& group = *view.group;
  const topology::Node* listed = group.find(self.node);
  if (listed == nullptr || listed->run != self.run) return {};
  if (group.primary == self) return {control::NodeRole::kPrimary, group.name, group.epoch, self};
  // An earlier run of this node was the primary, and may have acknowledged writes that this one lacks.
  if (group.primary.node == self.node) return {};
  const topology::Node* primary = group.find(group.primary.node);
  if (primary == nullptr) return {};
  return {control::NodeRole::kReplica, group.name, group.epoch, group.primary, primary->address};
}

}  // namespace redoubt::server
