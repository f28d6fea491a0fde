#include "server/protocol/view_rules.h"

#include <algorithm>

#include "server/protocol/role.h"

namespace redoubt::server {

using namespace topology;

bool is_new_view(const NodeView& offered, const NodeView* newest, const FleetId& own_fleet) {
  if (newest != nullptr && (offered.version <= newest->version || offered.fleet != newest->fleet)) return false;
  return own_fleet.empty() || offered.fleet == own_fleet;
}

Position position_in(const GroupId& home, const DataLabel& data) {
  return {!home.empty() && data.group == home ? data.position.epoch : Epoch{}, data.position.offset};
}

bool is_ahead_of(const Group& group, Position position) { return position.epoch > group.epoch; }

ForkVerdict judge_fork(const NodeView* earlier, const NodeView& view, const Member& self, bool holds_data) {
  if (earlier == nullptr || earlier->fleet != view.fleet || !earlier->group || !view.group) return {.end_report = true};
  const Group& group = *view.group;
  // A primary's data is the group's by definition.
  const bool disown = holds_data && group.has_forked_from(*earlier->group) && !role_for(view, self).is_primary();
  return {.disown_data = disown,
          .report = disown && std::ranges::none_of(group.losses, &Loss::is_open_fork),
          .end_report = group.losses != earlier->group->losses};
}

bool may_be_last_copy(const Group& group, const GroupId& home, const DataLabel& data, Epoch whole_in) {
  if (data.group != home) return true;
  if (data.position.epoch == Epoch{}) return !group.losses.empty() && group.losses.back().epoch > whole_in;
  return group.has_left_behind(data.may_be_ahead ? Position{data.position.epoch, ReplOffset{UINT64_MAX}}
                                                 : data.position);
}

}  // namespace redoubt::server
