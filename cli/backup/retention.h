// Which backups `--keep` removes. Backups of anything else may share the directory, and are not its to remove.
#pragma once

#include <cstddef>
#include <filesystem>

#include "cli/backup/manifest.h"

namespace redoubt::cli {

// Removes each backup beside `newest` of which everything is in `contents`, and in `keep` newer backups that are
// whole and still there. `contents` is what `newest` held, which a ship command may have moved away.
Status remove_old_backups(const std::filesystem::path& newest, const BackupManifest& contents, std::size_t keep);

}  // namespace redoubt::cli
