// A managed node's role in this run, and whether its data may be shown to clients. No clock, socket or disk.
// A former primary may hold writes that were never acknowledged, and a newcomer another group's data. So a replica
// serves only once it has caught up with a primary of its group. It then goes on serving through later failovers.
#pragma once

#include "server/protocol/role.h"

namespace redoubt::server {

class RoleState {
 public:
  void take(Role role);
  void on_leading();  // The primary has no outside source, so its own data is the group's.
  // The link to the primary, or to an outside source, has changed state. `data_epoch` is as position_in() gives it.
  void on_link_changed(bool is_up, topology::Epoch data_epoch);
  void on_data_disowned() { may_serve_ = false; }

  const Role& role() const { return role_; }
  bool may_serve() const { return may_serve_; }
  bool has_followed() const { return has_followed_; }
  topology::Epoch whole_in() const { return whole_in_; }  // The last epoch in which it followed with a whole copy.

 private:
  Role role_;
  bool may_serve_ = false;
  bool has_followed_ = false;
  topology::Epoch whole_in_{};
};

}  // namespace redoubt::server
