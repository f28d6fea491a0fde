// Whether a node's settings suit its group's data. No clock, socket or disk.
#pragma once

#include <map>
#include <string>

#include "clusterd/monitoring/node_stats.h"
#include "common/base/result.h"

namespace redoubt::clusterd {

// A node before and after a change.
struct SettingsPreview {
  using Values = std::map<std::string, std::string>;

  std::string address;
  Values present;
  Values future;
  NodeStats figures;
};

// Fails, with the figures, if the node as a primary would at once evict keys or refuse writes that it does not today.
// `data` are the figures of the node that has the group's data.
Status check_harmless(const SettingsPreview& node, const NodeStats& data);
// Fails, with the figures, if the node could not take the place of `primary`, which it may be.
Status check_holds(const SettingsPreview& node, const SettingsPreview& primary);
// The same for a member's maxmemory as it is now.
Status check_can_lead(const SettingsPreview& replica, const SettingsPreview& primary);
// Fails, with the figures, if the node already has more data than its maxmemory allows.
Status check_within_limit(const SettingsPreview& node);

}  // namespace redoubt::clusterd
