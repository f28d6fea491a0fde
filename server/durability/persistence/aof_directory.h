// The AOF's files. A file counts only once the manifest lists it, and the manifest is replaced whole, so a crash at
// any step leaves a set that loads.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/aof/manifest.h"
#include "common/base/disk.h"

namespace redoubt::server {

class DraftFile;

struct Increment {
  aof::Part part;
  std::shared_ptr<File> file;  // Shared with the thread that syncs it.
};

class AofDirectory {
 public:
  explicit AofDirectory(Disk& disk) : disk_(disk) {}

  std::string directory = "appendonlydir";
  std::string prefix = "appendonly.aof";

  // Reads the manifest, and returns the paths to load. With no manifest, that may be one file from Redis 6.
  Result<std::vector<std::string>> survey();
  bool has_manifest() const { return !manifest_.files().empty(); }
  Status prepare();  // Before writing.

  Result<Increment> resume_increment();
  Result<Increment> create_increment();  // Not yet listed.
  Status list(const Increment& increment);
  void discard(const Increment& increment);  // Unless it is listed after all.

  std::string draft_path() const { return path_of("temp-" + prefix); }
  // The draft and the increment replace all other files.
  Status publish_base(DraftFile& draft, bool is_rdb, const std::optional<Increment>& increment);
  std::uint64_t size() const;
  std::uint64_t base_size() const;
  // Changes with every write and rewrite. Empty if there is no AOF.
  std::string fingerprint() const;

  // The paths of all its files, listed or not, with the manifest last.
  std::vector<std::string> files_on_disk() const;

 private:
  std::string path_of(std::string_view name) const { return fmt::format("{}/{}", directory, name); }
  std::string manifest_path() const { return path_of(prefix + ".manifest"); }
  std::vector<std::string> parts_on_disk() const;
  Status check_nothing_is_orphaned() const;
  Result<Increment> open_increment(const aof::Part& part, int flags) const;
  Status store(aof::Manifest manifest);

  Disk& disk_;
  aof::Manifest manifest_;
  std::int64_t newest_base_ = 0;
  std::int64_t newest_increment_ = 0;
};

}  // namespace redoubt::server
