// Which of a node's two kinds of file to load, and whether the other must be kept. A member loads the one whose data is
// its group's, and further ahead. Any other node goes by `appendonly`.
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

struct BothFiles {
  std::string rdb_path;
  std::vector<std::string> aof_paths;
  std::string aof_fingerprint;
  bool appendonly = false;
};

struct FileChoice {
  bool loads_aof = false;
  bool other_may_hold_more = false;
};

Result<FileChoice> choose_file(Disk& disk, const BothFiles& files, const std::optional<Home>& home);

}  // namespace redoubt::server
