#include "server/fleet/membership/data_origin.h"

#include <utility>

#include "server/durability/persistence/persistence.h"
#include "server/durability/replication/stream.h"
#include "server/fleet/membership/node_identity.h"

namespace redoubt::server {

void DataOrigin::on_identity_loaded() {
  home_ = identity_.get().home().group;
  if (!home_.empty()) persistence_.set_home(identity_.get().home());
}

void DataOrigin::on_data_loaded() { told_ = stream_.group(); }

const topology::GroupId& DataOrigin::owner() const { return home_.empty() ? stream_.group() : home_; }

DataLabel DataOrigin::label() const {
  return {stream_.group(), {stream_.epoch(), stream_.end()}, stream_.may_be_ahead()};
}

topology::Position DataOrigin::position() const { return position_in(home_, label()); }

Status DataOrigin::join(const topology::NodeView& view) {
  const topology::Group& group = *view.group;
  const topology::GroupId id = topology::group_id(view.fleet, group);
  const NodeIdentity& before = identity_.get();
  if (id == before.group_id) return {};
  NodeIdentity joined{.node = before.node, .fleet = view.fleet, .group = group.name, .group_id = id};
  // Release 0.1.0 knew its group by name alone.
  const bool stays = before.group_id.empty() && before.group == group.name;
  joined.owns_unnamed_files = stays;
  if (stays) joined.foreign_streams = before.foreign_streams;
  TRY(identity_.save(joined));
  if (stays && stream_.group() == home_) stream_.set_origin(id, stream_.epoch());
  home_ = id;
  persistence_.set_home(joined.home());
  tell_files();
  return {};
}

void DataOrigin::claim(topology::Epoch epoch) {
  stream_.set_origin(home_, epoch);
  tell_files();
}

void DataOrigin::disown() {
  stream_.set_origin({}, {});
  tell_files();
}

void DataOrigin::tell_files() {
  if (std::exchange(told_, stream_.group()) != stream_.group()) persistence_.data_renamed();
}

}  // namespace redoubt::server
