// Files, as the programs that keep data use them. The simulator brings a disk that loses whatever was not synced.
// - A file's bytes survive a power cut only once it is synced, and its name only once its directory is.
// - Any thread may call these.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/result.h"

namespace redoubt {

class File {
 public:
  virtual ~File() = default;

  virtual Result<std::size_t> read(std::span<char> room) = 0;  // Zero at the end.
  // Shows the whole file without copying it.
  virtual Status view(FunctionRef<Status(std::string_view)> visit) = 0;
  virtual Result<std::size_t> write_some(std::string_view bytes) = 0;
  virtual Status write_at(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void rewind() = 0;
  virtual std::uint64_t size() const = 0;
  virtual Status truncate(std::uint64_t size) = 0;

  virtual Status sync() = 0;
  virtual Status sync_data() = 0;  // Leaves out the file's times, so it is quicker.
  // Has the disk begin on what was written from `offset` on, and does not wait.
  virtual void start_writeback(std::uint64_t offset) = 0;
  // Waits until the disk has taken the bytes before `end`, which a power cut may still lose.
  // A later sync does not report the same failure again.
  virtual Status await_writeback(std::uint64_t end) = 0;
  // True only if the file has no name left and nobody else has it open.
  virtual bool is_abandoned() = 0;
  virtual bool try_lock() = 0;         // False if another process holds the lock.
  virtual int descriptor() const = 0;  // For a forked child to keep open.

  Status write(std::string_view bytes);
};

struct FileStatus {
  std::uint64_t size = 0;
  std::uint64_t inode = 0;
  bool is_directory = false;  // Not true of a symbolic link to one.
};

class Disk {
 public:
  virtual ~Disk() = default;

  // `flags` are those of open(2).
  virtual Result<std::unique_ptr<File>> open(const std::string& path, int flags, unsigned mode = 0644) = 0;
  virtual Result<std::unique_ptr<File>> open_nameless() = 0;  // In the working directory.
  virtual bool may_exist(const std::string& path) const = 0;  // False only if it is known to be absent.
  virtual std::optional<FileStatus> status(const std::string& path) const = 0;
  virtual Result<std::vector<std::string>> list(const std::string& directory) const = 0;  // Names, sorted.
  virtual Status rename(const std::string& from, const std::string& to) = 0;
  virtual Status remove(const std::string& path) = 0;  // A file, or an empty directory.
  virtual Status make_directories(const std::string& path) = 0;
  virtual Status sync_name(const std::string& path) = 0;  // Syncs the directory that holds it.
  // While this stays the same, what was written and not synced is still there. Empty if it is unknown.
  virtual std::string boot_id() const = 0;

  Result<std::string> read(const std::string& path);
  Status rename_durably(const std::string& from, const std::string& to);
  // After a crash the file holds its old contents or the new ones, whole.
  Status replace(const std::string& path, std::string_view contents, unsigned mode = 0644);
};

Disk& local_disk();

}  // namespace redoubt
