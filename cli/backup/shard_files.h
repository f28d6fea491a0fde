// RDB files that no manifest describes, such as those of a Redis Cluster's shards, may be restored together only if
// they agree.
#pragma once

#include <string>
#include <vector>

#include "cli/backup/rdb_summary.h"

namespace redoubt::cli {

// Reads each file into `contents`. Fails if two hold the same key, or different libraries of one name.
Status verify_shard_files(const std::vector<std::string>& paths, RdbSummary& contents);

}  // namespace redoubt::cli
