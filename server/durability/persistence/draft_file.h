// A file being written under a temporary name. It takes its real name whole and synced, or is removed.
#pragma once

#include <memory>
#include <string>

#include "common/base/files.h"
#include "common/base/function_ref.h"
#include "common/rdb/writer.h"

namespace redoubt::config {
struct Binding;
}

namespace redoubt::server {

class DraftFile {
 public:
  static Result<std::unique_ptr<DraftFile>> create(std::string path);
  DraftFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}
  ~DraftFile();

  int descriptor() const { return file_.get(); }
  // Writes and syncs. May be called in a forked child.
  Status fill(FunctionRef<Status(rdb::Sink)> write) const;
  Status publish(const std::string& path);

 private:
  std::string path_;
  Descriptor file_;
};

// False only if the file is known to be absent, so that one that cannot be read is never taken for no data.
bool may_exist(const std::string& path);
std::uint64_t size_of_file(const std::string& path);  // 0 if it is absent.
// Freeing a large file's blocks takes long, so that part happens on another thread.
void remove_file(const std::string& path);

// For settings that name a file in `dir`.
config::Binding file_name(std::string& variable);

}  // namespace redoubt::server
