#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "common/base/disk.h"
#include "common/base/files.h"
#include "common/base/split.h"

namespace redoubt {
namespace {

class LocalFile final : public File {
 public:
  LocalFile(std::string path, Descriptor file) : path_(std::move(path)), file_(std::move(file)) {}

  Result<std::size_t> read(std::span<char> room) override {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(file_.get(), room.data(), room.size()));
    if (size < 0) return errno_error("cannot read " + path_);
    return static_cast<std::size_t>(size);
  }

  Status view(FunctionRef<Status(std::string_view)> visit) override {
    const std::size_t length = size();
    if (length == 0) return visit({});
    void* const mapping = ::mmap(nullptr, length, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (mapping == MAP_FAILED) return errno_error("cannot read " + path_);
    ::madvise(mapping, length, MADV_SEQUENTIAL);
    Status outcome = visit({static_cast<const char*>(mapping), length});
    ::munmap(mapping, length);
    return outcome;
  }

  Result<std::size_t> write_some(std::string_view bytes) override {
    const ssize_t size = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    if (size < 0) return errno_error("write failed");
    return static_cast<std::size_t>(size);
  }

  Status write_at(std::uint64_t offset, std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size =
          TEMP_FAILURE_RETRY(::pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
      if (size < 0) return errno_error("cannot write " + path_);
      bytes.remove_prefix(size);
      offset += size;
    }
    return {};
  }

  void rewind() override { ::lseek(file_.get(), 0, SEEK_SET); }

  std::uint64_t size() const override {
    struct stat facts{};
    return ::fstat(file_.get(), &facts) == 0 ? facts.st_size : 0;
  }

  Status truncate(std::uint64_t length) override {
    return ::ftruncate(file_.get(), static_cast<off_t>(length)) == 0 ? Status() : errno_error("cannot cut " + path_);
  }

  Status sync() override { return ::fsync(file_.get()) == 0 ? Status() : errno_error("cannot sync " + path_); }
  Status sync_data() override { return ::fdatasync(file_.get()) == 0 ? Status() : errno_error("cannot sync " + path_); }

  void start_writeback(std::uint64_t offset) override {
    ::sync_file_range(file_.get(), static_cast<off_t>(offset), 0, SYNC_FILE_RANGE_WRITE);
  }

  Status await_writeback(std::uint64_t end) override {
    constexpr unsigned kWriteAndWait = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    if (end == 0 || ::sync_file_range(file_.get(), 0, static_cast<off_t>(end), kWriteAndWait) == 0) return {};
    // Some sandboxes lack the call or forbid it.
    return errno == ENOSYS || errno == EPERM ? Status() : errno_error("write failed");
  }

  bool is_abandoned() override {
    struct stat facts{};
    if (::fstat(file_.get(), &facts) != 0 || facts.st_nlink != 0) return false;
    // The kernel grants a write lease only to a file's one user. An open through /proc would signal its holder, so
    // choose a signal that is ignored by default.
    return ::fcntl(file_.get(), F_SETSIG, SIGURG) == 0 && ::fcntl(file_.get(), F_SETLEASE, F_WRLCK) == 0 &&
           ::fcntl(file_.get(), F_SETLEASE, F_UNLCK) == 0;
  }

  bool try_lock() override { return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0; }
  int descriptor() const override { return file_.get(); }

 private:
  std::string path_;
  Descriptor file_;
};

class LocalDisk final : public Disk {
 public:
  Result<std::unique_ptr<File>> open(const std::string& path, int flags, unsigned mode) override {
    Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, mode));
    if (!file) return errno_error(((flags & O_CREAT) != 0 ? "cannot create " : "cannot open ") + path);
    if (flags == O_RDONLY) ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
    return std::unique_ptr<File>(std::make_unique<LocalFile>(path, std::move(file)));
  }

  Result<std::unique_ptr<File>> open_nameless() override {
    char name[] = "temp-copy-XXXXXX";
    Descriptor file(::mkostemp(name, O_CLOEXEC));
    if (!file) return errno_error("cannot create a temporary file");
    ::unlink(name);
    return std::unique_ptr<File>(std::make_unique<LocalFile>(name, std::move(file)));
  }

  bool may_exist(const std::string& path) const override {
    struct stat facts{};
    return ::lstat(path.c_str(), &facts) == 0 || errno != ENOENT;
  }

  std::optional<FileStatus> status(const std::string& path) const override {
    struct stat facts{};
    if (::stat(path.c_str(), &facts) != 0) return std::nullopt;
    std::error_code ignored;
    const bool is_directory = S_ISDIR(facts.st_mode) && !std::filesystem::is_symlink(path, ignored);
    return FileStatus{static_cast<std::uint64_t>(facts.st_size), facts.st_ino, is_directory};
  }

  Result<std::vector<std::string>> list(const std::string& directory) const override {
    std::vector<std::string> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator at(directory, failure), end; at != end; at.increment(failure)) {
      names.push_back(at->path().filename());
    }
    if (failure) return error("cannot list {}: {}", directory, failure.message());
    std::ranges::sort(names);
    return names;
  }

  Status rename(const std::string& from, const std::string& to) override {
    return ::rename(from.c_str(), to.c_str()) == 0 ? Status() : errno_error("cannot rename " + from + " to " + to);
  }

  Status remove(const std::string& path) override {
    return ::remove(path.c_str()) == 0 ? Status() : errno_error("cannot remove " + path);
  }

  Status make_directories(const std::string& path) override {
    std::error_code failure;
    std::filesystem::create_directories(path, failure);
    return failure ? error("cannot create {}: {}", path, failure.message()) : Status();
  }

  Status sync_name(const std::string& path) override {
    const std::filesystem::path parent = std::filesystem::path(path).parent_path() / ".";
    const Descriptor directory(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!directory || ::fsync(directory.get()) != 0) return errno_error("cannot sync the directory of " + path);
    return {};
  }

  std::string boot_id() const override {
    const Result<std::string> text = local_disk().read("/proc/sys/kernel/random/boot_id");
    return text ? std::string(trim(*text)) : "";
  }
};

}  // namespace

Disk& local_disk() {
  static auto* disk = new LocalDisk();  // Never destroyed: other threads may write while the process exits.
  return *disk;
}

}  // namespace redoubt
