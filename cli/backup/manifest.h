// A backup is a directory: one RDB file for each group, and manifest.json, which is written last.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/base/slot_set.h"
#include "common/base/time.h"

namespace redoubt::cli {

struct BackupPart {
  std::string group;
  std::string origin;   // Tells the group or server from any other. Empty in the backups of release 0.1.0.
  std::string cluster;  // Empty for a group on its own.
  SlotSet slots;        // Keys outside these belong to a move, and are not restored.
  std::string file;
  std::string node;  // Where it was taken from.
  UnixMillis taken_at;
  std::uint64_t epoch = 0;
  std::string replication_id;
  std::uint64_t offset = 0;
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  std::string sha256;
};

struct BackupManifest {
  static constexpr int kFormat = 1;

  int format = 0;
  UnixMillis created_at;
  std::vector<BackupPart> parts;
};

std::string manifest_path(const std::string& directory);
Result<BackupManifest> read_backup_manifest(const std::string& directory);
Status write_backup_manifest(const std::string& directory, const BackupManifest& manifest);

Result<std::string> sha256_of_file(const std::string& path);
Status verify_checksum(const std::string& directory, const BackupPart& part);

}  // namespace redoubt::cli
