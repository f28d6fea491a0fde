// The directories beside the backups that are not backups: those being written, and those being removed.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "common/base/files.h"

namespace redoubt::cli {

inline constexpr std::string_view kBackupNames = "????????T??????.???Z";

// A backup that is being written, as NAME.partial. A locked file in it shows that its writer still runs.
class PartialBackup {
 public:
  static Result<PartialBackup> begin(const std::string& backup);

  const std::string& path() const { return path_; }
  Status publish();
  void discard();

 private:
  PartialBackup(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  Descriptor lock_;
};

// It loses its name first, so that what a crash leaves is not taken for a backup.
Status remove_backup(const std::filesystem::path& backup);
// Removes what interrupted backups left in `directory`, and says what it cannot.
void remove_leftovers(const std::filesystem::path& directory);

}  // namespace redoubt::cli
