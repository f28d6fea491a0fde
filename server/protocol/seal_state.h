// Keeps an empty group empty while it joins a cluster, which would drop the keys of slots that the group does not get.
// The change that makes it join is conditional on the group being as it was in one version. So a view of any later
// change to the group shows either the cluster or that the change can no longer be made, and nothing but such a view
// lets writes run again. No clock, socket or disk.
#pragma once

#include <optional>

#include "common/base/result.h"
#include "common/topology/group_changes.h"
#include "common/topology/node_view.h"
#include "server/protocol/role.h"

namespace redoubt::server {

class SealState {
 public:
  // Holds writes until the group has changed after `version`, in which this node must be the primary of `epoch`.
  // `view` may be null only if the node has no role.
  Status seal(topology::Epoch epoch, topology::Version version, const Role& role, const topology::NodeView* view,
              bool has_keys);
  void on_view(const topology::NodeView& view);
  // No newer view has come in time, so the cluster daemon has died or given up.
  void on_timeout() { overdue_ = sealed_; }

  bool holds_writes() const { return sealed_; }
  // Once overdue, a change that does nothing but bring a newer view. It is to be proposed until a view comes.
  std::optional<topology::DropInSync> request(const topology::NodeView& view) const;

 private:
  bool sealed_ = false;
  bool overdue_ = false;
  topology::Version version_{};
};

}  // namespace redoubt::server
