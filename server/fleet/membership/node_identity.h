// What a node remembers of itself between runs. It holds no role: only a topology gives one.
#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/topology/ids.h"
#include "server/durability/persistence/file_choice.h"

namespace redoubt::server {

struct NodeIdentity {
  static constexpr int kFormatVersion = 1;

  int format = kFormatVersion;
  topology::NodeId node;
  topology::FleetId fleet;  // Set on adoption. From then on the node is managed.
  std::string group;
  topology::GroupId group_id;  // Empty in a file of release 0.1.0.
  // Of a node that joined `group` under that release, whose files name no group: those of other streams than these.
  bool owns_unnamed_files = true;
  std::vector<std::string> foreign_streams;

  Home home() const;

  bool operator==(const NodeIdentity&) const = default;
};
REDOUBT_RECORD(NodeIdentity, format, node, fleet, group, group_id, owns_unnamed_files, foreign_streams)

// A new identity, not yet saved, if there is no such file.
Result<NodeIdentity> load_identity(const std::string& path);
Status save_identity(const std::string& path, const NodeIdentity& identity);

}  // namespace redoubt::server
