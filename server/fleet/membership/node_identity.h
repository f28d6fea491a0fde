// What a node remembers of itself between runs. It holds no role: only a topology gives one.
#pragma once

#include <string>
#include <vector>

#include "common/base/disk.h"
#include "common/base/random.h"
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

// Keeps the identity in the node's directory.
class IdentityFile {
 public:
  IdentityFile(Disk& disk, Entropy& entropy, topology::RunId run)
      : disk_(disk), entropy_(entropy), self_{{}, std::move(run)} {}

  // What the file says now. If there is none, the identity is blank.
  Result<NodeIdentity> read() const;
  // A node that has no file gets a new id, which is not saved yet.
  Status load();
  Status save(NodeIdentity identity);

  const NodeIdentity& get() const { return identity_; }
  const topology::Member& self() const { return self_; }

 private:
  Disk& disk_;
  Entropy& entropy_;
  NodeIdentity identity_;
  topology::Member self_;
};

}  // namespace redoubt::server
