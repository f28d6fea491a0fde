#include "clusterd/backups/retention.h"

#include <algorithm>

#include "clusterd/backups/streams.h"

namespace redoubt::clusterd::backups {

Pruning plan_pruning(const Archive& archive, UnixMillis cutoff, const std::set<std::string>& open) {
  const Manifest* newest = archive.newest_good_backup();
  if (newest == nullptr || !archive.faults.empty()) return {};
  cutoff = std::min(cutoff, newest->at());
  Pruning pruning{.relied_on = {newest}};
  std::set<const Page*> needed;
  const Streams streams(archive);
  for (const Stretch& stretch : streams.stretches()) {
    const std::optional<UnixMillis> earliest = stretch.to >= cutoff ? streams.earliest(stretch) : std::nullopt;
    if (!earliest) continue;
    const Lineage lineage = streams.lineage(stretch, std::max(cutoff, *earliest)).value();
    if (lineage.manifest != nullptr && lineage.manifest->at() < cutoff) pruning.relied_on.insert(lineage.manifest);
    for (const Lineage::Link& link : lineage.links) needed.insert(link.stretch->page);
  }
  for (const auto& [id, manifest] : archive.manifests) {
    if (manifest->at() < cutoff && !pruning.relied_on.contains(manifest.get()))
      pruning.manifests.push_back(manifest.get());
  }
  for (const auto& [id, page] : archive.pages) {
    if (page->to < cutoff && !needed.contains(page.get()) && !open.contains(id)) pruning.pages.push_back(page.get());
  }
  return pruning;
}

}  // namespace redoubt::clusterd::backups
