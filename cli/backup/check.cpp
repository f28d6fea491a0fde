#include <filesystem>

#include "cli/backup/manifest.h"
#include "cli/backup/operations.h"
#include "cli/backup/progress.h"
#include "cli/backup/rdb_summary.h"
#include "common/aof/manifest.h"
#include "common/aof/reader.h"

namespace redoubt::cli {
namespace {

namespace fs = std::filesystem;

// An RDB file reads as an AOF that ends after its snapshot.
class FileChecker final : public aof::Visitor {
 public:
  FileChecker(const std::string& path, std::uint64_t size) : progress_("Checking " + path, size) {}

  Status on_snapshot(rdb::Reader& in) override {
    RdbSummary contents;
    const int version = TRY(rdb::read_file(in, contents));
    snapshot_ = fmt::format("RDB version {}, {}", version, contents.summary());
    return {};
  }
  Status on_command(resp::Argv) override {
    ++commands_;
    return {};
  }
  Status on_progress(std::uint64_t offset) override {
    progress_.advance(offset - std::exchange(offset_, offset));
    return {};
  }

  std::string summary() const {
    if (snapshot_.empty()) return fmt::format("{} commands", commands_);
    return commands_ == 0 ? snapshot_ : fmt::format("{}, then {} commands", snapshot_, commands_);
  }

 private:
  Progress progress_;
  std::string snapshot_;
  std::uint64_t commands_ = 0;
  std::uint64_t offset_ = 0;
};

Result<aof::Extent> check_file(const std::string& path) {
  std::error_code ignored;
  std::optional<FileChecker> checker(std::in_place, path, fs::file_size(path, ignored));
  const aof::Extent extent = TRY(aof::read_file(local_disk(), path, *checker));
  const std::string summary = checker->summary();
  checker.reset();
  fmt::print("{}: {}\n", path, summary);
  if (extent.whole_bytes == 0 && path.ends_with(".rdb")) return error("{}: at offset 0: this is not an RDB file", path);
  return extent;
}

Status check_files(const std::vector<std::string>& paths, bool repair) {
  for (const std::string& path : paths) {
    const aof::Extent extent = TRY(check_file(path));
    if (!extent.torn()) continue;
    const std::uint64_t torn_bytes = extent.file_bytes - extent.whole_bytes;
    if (&path != &paths.back()) {
      return error("{}: at offset {}: the file is cut short, and is not the last of the AOF", path, extent.whole_bytes);
    }
    if (!repair) {
      return error("{}: at offset {}: the last {} bytes are torn; --repair cuts them", path, extent.whole_bytes,
                   torn_bytes);
    }
    TRY(aof::cut_torn_tail(local_disk(), path, extent));
    fmt::print("{}: cut a torn end of {} bytes at offset {}\n", path, torn_bytes, extent.whole_bytes);
  }
  return {};
}

Status check_manifest(const fs::path& manifest, bool repair) {
  std::vector<std::string> paths;
  for (const std::string& name : TRY(aof::read_manifest(local_disk(), manifest)).files())
    paths.push_back(manifest.parent_path() / name);
  return check_files(paths, repair);
}

Status check_directory(const std::string& directory, bool repair) {
  std::error_code ignored;
  if (fs::exists(manifest_path(directory), ignored)) {
    for (const BackupPart& part : TRY(read_backup_manifest(directory)).parts) {
      TRY(verify_checksum(directory, part));
      TRY(check_files({directory + "/" + part.file}, false));
    }
    return {};
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (entry.path().extension() == ".manifest") return check_manifest(entry.path(), repair);
  }
  return error("{} has no manifest, so it is neither a backup nor an AOF's directory", directory);
}

}  // namespace

Status check_data(const std::string& path, bool repair) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    TRY(check_directory(path, repair));
  } else {
    TRY(path.ends_with(".manifest") ? check_manifest(path, repair) : check_files({path}, repair));
  }
  fmt::print("OK\n");
  return {};
}

}  // namespace redoubt::cli
