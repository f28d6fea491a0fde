// What an archive no longer needs. No clock, socket or disk.
#pragma once

#include <set>
#include <vector>

#include "clusterd/backups/archive.h"

namespace redoubt::clusterd::backups {

struct Pruning {
  std::vector<const Manifest*> manifests;
  std::vector<const Page*> pages;
  // What stands in for those that go: the newest good backup, and the older ones that kept moments begin from.
  std::set<const Manifest*> relied_on;
};

// Keeps every moment from `cutoff` on, the newest good backup with all that follows it, and the pages in `open`.
// It removes nothing without a good backup, or while an entry cannot be read.
Pruning plan_pruning(const Archive& archive, UnixMillis cutoff, const std::set<std::string>& open);

}  // namespace redoubt::clusterd::backups
