#include "cli/backup/retention.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "cli/backup/partial_backup.h"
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

// A backup that stays. Its files are read only if an older one might go on the strength of it.
struct Kept {
  fs::path path;
  BackupManifest manifest;
  std::optional<bool> whole;
};

bool is_whole(Kept& backup) {
  if (backup.whole) return *backup.whole;
  backup.whole = std::ranges::all_of(backup.manifest.parts, [&](const BackupPart& part) {
    const Status intact = verify_checksum(backup.path, part);
    if (!intact) fmt::print(stderr, "{} does not count as kept: {}\n", backup.path.string(), intact.error().message);
    return static_cast<bool>(intact);
  });
  return *backup.whole;
}

bool is_surplus(const BackupPart& part, std::vector<Kept>& kept, std::size_t keep) {
  std::size_t copies = 0;
  for (Kept& backup : kept) {
    if (supersedes(backup.manifest, part) && is_whole(backup) && ++copies == keep) return true;
  }
  return false;
}

}  // namespace

Status remove_old_backups(const fs::path& newest, const BackupManifest& contents, std::size_t keep) {
  std::vector<fs::path> older;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(newest.parent_path(), failure)) {
    if (entry.path() < newest && glob_match(kBackupNames, entry.path().filename().string())) {
      older.push_back(entry.path());
    }
  }
  if (failure) return error("cannot remove old backups: {}", failure.message());
  std::ranges::sort(older, std::greater());

  std::vector<Kept> kept;
  if (fs::exists(manifest_path(newest), failure)) kept.push_back({newest, contents, std::nullopt});
  const auto can_go = [&](const BackupPart& part) {
    return supersedes(contents, part) && is_surplus(part, kept, keep);
  };
  for (const fs::path& backup : older) {
    Result<BackupManifest> manifest = read_backup_manifest(backup);
    if (!manifest) continue;
    if (std::ranges::all_of(manifest->parts, can_go)) {
      TRY(remove_backup(backup));
    } else {
      kept.push_back({backup, manifest.take(), std::nullopt});
    }
  }
  return {};
}

}  // namespace redoubt::cli
