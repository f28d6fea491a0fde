#include "server/protocol/seal_state.h"

#include <algorithm>

namespace redoubt::server {

using namespace topology;

namespace {

// The first format does not say when a group changed, so there the change is conditional on the whole topology.
Version last_change(const NodeView& view) {
  return view.group && view.format > kFirstFormat ? view.group->changed : view.version;
}

}  // namespace

Status SealState::seal(Epoch epoch, Version version, const Role& role, const NodeView* view, bool has_keys) {
  if (!role.is_primary() || role.epoch != epoch) return error("ERR it is not the primary in that epoch");
  if (last_change(*view) > version) return error("ERR the topology has changed since");
  if (has_keys) return error("ERR it holds data");
  sealed_ = true;
  overdue_ = false;
  version_ = std::max(version_, version);
  return {};
}

void SealState::on_view(const NodeView& view) {
  if (last_change(view) > version_) sealed_ = overdue_ = false;
}

// Dropping nobody raises the group's revision, and with it the version.
std::optional<DropInSync> SealState::request(const NodeView& view) const {
  if (!overdue_ || !view.group) return std::nullopt;
  return DropInSync{view.group->name, view.group->epoch, view.group->revision};
}

}  // namespace redoubt::server
