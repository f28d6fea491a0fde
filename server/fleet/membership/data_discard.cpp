#include "server/fleet/membership/data_discard.h"

#include "common/base/log.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/replication/replication.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/membership/view_record.h"

namespace redoubt::server {

DataDiscard::DataDiscard(Persistence& persistence, Replication& replication, const ViewRecord& record,
                         Membership& membership)
    : persistence_(persistence), replication_(replication), record_(record), membership_(membership) {
  membership.on_view([this](const topology::NodeView& view) {
    if (view.group) last_group_ = view.group;
  });
}

void DataDiscard::start() {
  if (record_.view() != nullptr) last_group_ = record_.view()->group;
}

Status DataDiscard::check(const topology::RunId& run, const topology::GroupId& home) const {
  if (!replication_.managed()) return error("ERR it is not a managed node");
  if (run != membership_.self().run) return error("ERR it has restarted");
  if (!replication_.has_loaded()) return error("ERR it is still loading its data");
  for (const topology::NodeView* view : {membership_.view(), membership_.pending_view()}) {
    if (view != nullptr && view->group) return error("ERR it is in group '{}'", view->group->name);
  }
  if (home != membership_.origin().owner()) return error("ERR its data is another group's");
  if (!may_hold_last_copy()) return {};
  return error(
      "ERR it may hold the last copy of writes that its group lacks: save what you need from its directory, "
      "and start it on an empty one");
}

bool DataDiscard::may_hold_last_copy() const {
  const DataOrigin& origin = membership_.origin();
  // Files that cannot be read are set aside, not removed.
  if (!persistence_.holds_data() || persistence_.unreadable() || origin.home().empty()) return false;
  if (!last_group_) return origin.label().group != origin.home();
  return may_be_last_copy(*last_group_, origin.home(), origin.label(), topology::Epoch{});
}

Status DataDiscard::run(const topology::RunId& run, const topology::GroupId& home) {
  TRY(check(run, home));
  const Status discarded = persistence_.discard([this] {
    replication_.stream().deactivate();
    replication_.stream().set_origin({}, {});
  });
  if (!discarded) return error("ERR its files cannot be emptied: {}", discarded.error().message);
  log::warn("This node's data was discarded, since it is in no group");
  return {};
}

}  // namespace redoubt::server
