#include "server/protocol/seal_state.h"

#include <algorithm>

namespace redoubt::server {

using namespace topology;

Status SealState::seal(Epoch epoch, Version version, const Role& role, const NodeView* view, bool has_keys) {
  if (!role.is_primary() || role.epoch != epoch) return error("ERR it is not the primary in that epoch");
  if (view->version > version) return error("ERR the topology has changed since");
  if (has_keys) return error("ERR it holds data");
  sealed_ = true;
  overdue_ = false;
  version_ = std::max(version_, version);
  return {};
}

void SealState::on_view(const NodeView& view) {
  if (view.version > version_) sealed_ = overdue_ = false;
}

// Dropping nobody raises the group's revision, and with it the version.
std::optional<DropInSync> SealState::request(const NodeView& view) const {
  if (!overdue_ || !view.group) return std::nullopt;
  return DropInSync{view.group->name, view.group->epoch, view.group->revision};
}

}  // namespace redoubt::server
