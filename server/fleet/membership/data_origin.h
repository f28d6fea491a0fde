// Which group the node's directory belongs to, and which group and epoch its data is from. The files are told of every
// change, since only data that says it is the group's counts in a recovery.
#pragma once

#include "common/base/result.h"
#include "server/protocol/view_rules.h"

namespace redoubt::server {

class IdentityFile;
class Persistence;
class ReplicationStream;

class DataOrigin {
 public:
  DataOrigin(Persistence& persistence, ReplicationStream& stream, IdentityFile& identity)
      : persistence_(persistence), stream_(stream), identity_(identity) {}

  void on_identity_loaded();
  void on_data_loaded();

  const topology::GroupId& home() const { return home_; }  // Empty until the node has joined a group.
  const topology::GroupId& owner() const;                  // Its home, or else the group that its data names.
  DataLabel label() const;
  // At epoch 0 unless the data is a whole copy of the home group's.
  topology::Position position() const;

  // Makes the view's group the node's home, if it is not yet.
  Status join(const topology::NodeView& view);
  // A primary's data is the group's, wherever it came from.
  void claim(topology::Epoch epoch);
  // The topology has lost the history that the data is from. A copy that replaces it then sets it aside first.
  void disown();
  // After anything else that may have changed the stream's group.
  void tell_files();

 private:
  Persistence& persistence_;
  ReplicationStream& stream_;
  IdentityFile& identity_;
  topology::GroupId home_;
  topology::GroupId told_;  // The group that the files have been told to name.
};

}  // namespace redoubt::server
