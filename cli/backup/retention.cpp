#include "cli/backup/retention.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "cli/backup/manifest.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace redoubt::cli {
namespace {

namespace fs = std::filesystem;

// Whether `backup` has the same group or server, and every slot that it had then, wherever in its cluster.
bool supersedes(const BackupManifest& backup, const BackupPart& old) {
  const auto same = std::ranges::find(backup.parts, old.origin, &BackupPart::origin);
  if (old.origin.empty() || same == backup.parts.end()) return false;
  SlotSet slots = same->slots;
  for (const BackupPart& part : backup.parts) {
    if (!part.cluster.empty() && part.cluster == same->cluster) slots = slots | part.slots;
  }
  return slots.contains(old.slots);
}

// It loses its name first, so that what a crash leaves is not taken for a backup.
Status remove_backup(const fs::path& backup) {
  const std::string remains = backup.string() + ".removed";
  TRY(rename_durably(backup, remains));
  std::error_code failure;
  fs::remove_all(remains, failure);
  if (failure) return error("cannot remove {}: {}", remains, failure.message());
  fmt::print("Removed {}\n", backup.string());
  return {};
}

}  // namespace

Status remove_old_backups(const fs::path& newest, std::size_t keep) {
  std::vector<fs::path> older;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(newest.parent_path(), failure)) {
    if (entry.path() < newest && glob_match("????????T??????.???Z", entry.path().filename().string())) {
      older.push_back(entry.path());
    }
  }
  if (failure) return error("cannot remove old backups: {}", failure.message());
  std::ranges::sort(older, std::greater());

  std::vector<BackupManifest> kept{TRY(read_backup_manifest(newest))};
  const auto is_surplus = [&](const BackupPart& part) {
    const auto has_it = [&](const BackupManifest& backup) { return supersedes(backup, part); };
    return has_it(kept.front()) && std::cmp_greater_equal(std::ranges::count_if(kept, has_it), keep);
  };
  for (const fs::path& backup : older) {
    Result<BackupManifest> manifest = read_backup_manifest(backup);
    if (!manifest) continue;
    if (std::ranges::all_of(manifest->parts, is_surplus)) {
      TRY(remove_backup(backup));
    } else {
      kept.push_back(manifest.take());
    }
  }
  return {};
}

}  // namespace redoubt::cli
