#include "server/protocol/role.h"

namespace redoubt::server {

std::string_view Role::name() const {
  if (is_primary()) return "primary";
  return is_replica() ? "replica" : "none";
}

const topology::Node* listing_of(const topology::Member& member, const topology::NodeView& view) {
  const topology::Node* node = view.group ? view.group->find(member.node) : nullptr;
  return node != nullptr && node->run == member.run ? node : nullptr;
}

Role role_for(const topology::NodeView& view, const topology::Member& self) {
  if (listing_of(self, view) == nullptr) return {};
  const topology::Group& group = *view.group;
  if (group.primary == self) return {control::NodeRole::kPrimary, group.name, group.epoch, self, {}, group.created};
  // An earlier run of this node was the primary, and may have acknowledged writes that this one lacks.
  if (group.primary.node == self.node) return {};
  const topology::Node* primary = group.find(group.primary.node);
  if (primary == nullptr) return {};
  return {control::NodeRole::kReplica, group.name, group.epoch, group.primary, primary->address, group.created};
}

}  // namespace redoubt::server
