// Which of a member's two kinds of file to load: the one whose data is its group's, and further ahead.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/disk.h"
#include "common/base/result.h"
#include "server/durability/persistence/position.h"

namespace redoubt::server {

// The group that a node's directory belongs to.
struct Home {
  topology::GroupId group;
  // Files of release 0.1.0 name no group. They are this one's until the node joins another, but for these streams.
  bool owns_unnamed_files = false;
  std::vector<std::string> foreign_streams;

  StoredPosition named(StoredPosition position) const;
  // Nothing unless the data is a whole copy of the group's.
  std::optional<topology::Position> place_of(const StoredPosition& position) const;
};

// These read as little as they can. A file without a position gives a blank one.
Result<StoredPosition> peek_rdb(Disk& disk, const std::string& path);
Result<StoredPosition> peek_aof(Disk& disk, const std::vector<std::string>& paths);

}  // namespace redoubt::server
