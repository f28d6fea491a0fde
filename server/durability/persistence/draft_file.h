// A file being written under a temporary name. It takes its real name whole and synced, or is removed.
#pragma once

#include <memory>
#include <string>

#include "common/base/disk.h"
#include "common/base/function_ref.h"
#include "common/rdb/writer.h"

namespace redoubt::config {
struct Binding;
}

namespace redoubt::server {

class DraftFile {
 public:
  static Result<std::unique_ptr<DraftFile>> create(Disk& disk, std::string path);
  DraftFile(Disk& disk, std::string path, std::unique_ptr<File> file)
      : disk_(disk), path_(std::move(path)), file_(std::move(file)) {}
  ~DraftFile();

  const File& file() const { return *file_; }
  // Writes and syncs. May be called in a forked child.
  Status fill(FunctionRef<Status(rdb::Sink)> write) const;
  Status publish(const std::string& path);

 private:
  Disk& disk_;
  std::string path_;
  std::unique_ptr<File> file_;
};

std::uint64_t size_of_file(const Disk& disk, const std::string& path);  // 0 if it is absent.
// Closes on another thread. If that is the end of a large file, its blocks are freed in steps.
void close_later(std::unique_ptr<File> file);
// Leaves the freeing of its blocks to close_later(). A directory is not removed.
Status remove_file(Disk& disk, const std::string& path);

// For settings that name a file in `dir`.
config::Binding file_name(std::string& variable);

}  // namespace redoubt::server
