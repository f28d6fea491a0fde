// A file beside the data that tells the next run: these files hold everything that these runs confirmed.
// - It names runs, so it stays true when a later run confirms more without saving it.
// - While it names the present run, it is lowered before that run confirms anything for which it would be untrue.
// - It also names a position that the files have reached, so that older ones put in their place prove nothing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/disk.h"
#include "common/topology/ids.h"

namespace redoubt::server {

class Proof {
 public:
  enum class Strength {
    kNone,
    kWritten,  // The system has it all, so it holds until the machine starts again.
    kSynced,
  };

  Proof(Disk& disk, topology::RunId run) : disk_(disk), run_(std::move(run)) {}

  // Once the group's data has been loaded, up to `loaded`. `intact` says that the files ended right there.
  // The present run shares an inherited proof until it serves, since it may be promoted before it knows.
  void inherit(const topology::GroupId& group, topology::Position loaded, bool intact);
  const std::vector<topology::RunId>& inherited() const { return inherited_; }
  // The node has a role in this group, whose record has it in the run `recorded`, if at all.
  void serve(const topology::GroupId& group, const topology::RunId& recorded);
  const topology::GroupId& group() const { return group_; }

  // Fails only if a stronger proof is left standing.
  Status keep(Strength strength, topology::Position reached);
  // The run ends, with all its data synced.
  void seal(topology::Position reached);
  // The data is no longer what any of the runs held.
  Status forget();

 private:
  Status store(Strength strength, topology::Position reached, bool sealed);
  Status erase();
  const std::string& boot_id();
  std::uint64_t inode() const;

  Disk& disk_;
  topology::RunId run_;
  topology::GroupId group_;
  std::vector<topology::RunId> inherited_;
  bool serving_ = false;
  Strength strength_ = Strength::kNone;  // The most that the file may say of the present run.
  std::optional<std::string> boot_id_;   // Read on first use.
  std::unique_ptr<File> file_;
  std::string stored_;
};

}  // namespace redoubt::server
