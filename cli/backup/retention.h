// Which backups `--keep` removes. Backups of anything else may share the directory, and are not its to remove.
#pragma once

#include <cstddef>
#include <filesystem>

#include "common/base/result.h"

namespace redoubt::cli {

// Removes each backup beside `newest` of which everything is in `newest`, and in `keep` newer backups in all.
Status remove_old_backups(const std::filesystem::path& newest, std::size_t keep);

}  // namespace redoubt::cli
