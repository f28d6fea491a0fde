// What a node remembers of itself between runs. It holds no role: only a topology gives one.
#pragma once

#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/topology/ids.h"
#include "server/persistence/file_choice.h"

namespace redoubt::server {

struct NodeIdentity {
  static constexpr int kFormatVersion = 1;

  int format = kFormatVersion;
  topology::NodeId node;
  topology::FleetId fleet;  // Set on adoption. From then on the node is managed.
  std::string group;
  topology::GroupId group_id;                // Empty if the node joined `group` under release 0.1.0.
  std::vector<std::string> foreign_streams;  // Then: the streams of files that are from an earlier group.

  Home home() const;

  bool operator==(const NodeIdentity&) const = default;
};
REDOUBT_RECORD(NodeIdentity, format, node, fleet, group, group_id, foreign_streams)

// A new identity, not yet saved, if there is no such file.
Result<NodeIdentity> load_identity(const std::string& path);
Status save_identity(const std::string& path, const NodeIdentity& identity);

}  // namespace redoubt::server
