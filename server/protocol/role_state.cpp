#include "server/protocol/role_state.h"

#include <utility>

#include "common/base/check.h"

namespace redoubt::server {

void RoleState::take(Role role) {
  may_serve_ &= role_.is_replica() && role.is_replica() && role_.group == role.group && role_.created == role.created;
  role_ = std::move(role);
}

void RoleState::on_leading() {
  REDOUBT_CHECK(role_.is_primary());
  may_serve_ = true;
}

void RoleState::on_link_changed(bool is_up, topology::Epoch data_epoch) {
  REDOUBT_CHECK(role_.kind != control::NodeRole::kNone);
  if (is_up) {
    has_followed_ = true;
    whole_in_ = data_epoch;
    may_serve_ |= data_epoch == role_.epoch;
  }
  may_serve_ &= data_epoch != topology::Epoch{};  // It may have failed to apply the stream.
}

}  // namespace redoubt::server
