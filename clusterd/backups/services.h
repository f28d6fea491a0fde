// What the parts of backups share. It outlives them, and the work that they have posted.
#pragma once

#include <functional>
#include <string>

#include "clusterd/backups/catalog.h"
#include "clusterd/backups/pool.h"
#include "clusterd/fleet/fleet.h"
#include "clusterd/fleet/node_links.h"
#include "common/base/random.h"

namespace redoubt::clusterd::backups {

struct Services {
  net::EventLoop& loop;
  net::Threads& threads;
  Entropy& entropy;
  Fleet& fleet;
  NodeLinks& links;
  const Vault& vault;
  std::function<std::string()> describe_fleet;  // What `redoubt export` needs.

  Catalog catalog{vault};
  // Each kind of work has its own, so that a long one keeps no other waiting.
  Pool sealers{loop, threads, "backup-seal", 1};
  Pool uploaders{loop, threads, "backup-stream", 4};
  Pool snapshotters{loop, threads, "backup-snapshot", 4};
  Pool readers{loop, threads, "backup-catalog", 2};
  Pool keepers{loop, threads, "backup-upkeep", 1};
  Pool restorers{loop, threads, "restore", 4};

  std::string new_id() const { return new_entry_id(loop.wall(), entropy.hex(8)); }
};

}  // namespace redoubt::clusterd::backups
