// What `redoubt backup`, `restore` and `check` do. Results go to standard output, and progress to standard error.
#pragma once

#include <string>
#include <vector>

#include "cli/backup/shards.h"

namespace redoubt::cli {

struct BackupOptions {
  std::string directory;  // Each backup is a directory in it, named for its time.
  Selection selection;
  std::size_t keep = 0;  // 0 keeps all.
  std::string ship_command;
};
Status take_backup(const BackupOptions& options, const FetchTopology& fetch_topology);

struct RestoreOptions {
  std::vector<std::string> paths;  // One backup, or RDB files.
  std::string from;                // A group or cluster in the backup, if it holds several.
  Selection selection;
};
Status restore_backup(const RestoreOptions& options, const FetchTopology& fetch_topology);

// `path` is an RDB file, an AOF's file, manifest or directory, or a backup.
Status check_data(const std::string& path, bool repair);

}  // namespace redoubt::cli
