#include "clusterd/storage/directory_store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>

#include "clusterd/storage/object_name.h"
#include "common/base/files.h"
#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialMark = ".partial~";  // Then the time at which it began, a ~ and a random part.
constexpr std::size_t kWritebackBytes = 8 << 20;
constexpr int kCreateAttempts = 100;
constexpr int kDeepestFolder = 32;  // Ends a loop of symbolic links.

// What the store shares with its uploads and readers, which may outlive it.
struct Root {
  std::string location;
  std::atomic<bool> interrupted = false;

  fs::path path(const fs::path& name) const { return fs::path(location) / name; }

  Error failure(std::string_view verb, std::string_view name, int code = errno) const {
    return error("cannot {} {}: {}", verb, path(name).string(), std::generic_category().message(code));
  }

  Status check_running(std::string_view verb, std::string_view name) const {
    if (interrupted) return error("cannot {} {}: the daemon is stopping", verb, path(name).string());
    return {};
  }

  void remove_empty_folders_above(const fs::path& name) const {
    fs::path folder = name.parent_path();
    while (!folder.empty() && ::rmdir(path(folder).c_str()) == 0) folder = folder.parent_path();
  }
};

// This and the next leave the cause of a failure in errno.
bool sync_folder(const fs::path& folder) {
  const Descriptor opened(::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened && (::fsync(opened.get()) == 0 || errno == EINVAL);  // Some network file systems sync no folders.
}

bool make_folders(const fs::path& folder) {
  const auto make = [&] { return ::mkdir(folder.c_str(), 0700) == 0 || errno == EEXIST; };
  const fs::path parent = folder.parent_path();
  if (!make() && (errno != ENOENT || parent.empty() || !make_folders(parent) || !make())) return false;
  return sync_folder(parent);
}

class FileUpload final : public Upload {
 public:
  FileUpload(std::shared_ptr<const Root> root, std::string name) : root_(std::move(root)), name_(std::move(name)) {}
  ~FileUpload() override { discard(); }

  Status begin() {
    const fs::path folder = root_->path(name_).parent_path();
    const fs::path partial = folder / fmt::format("{}{}~{}", kPartialMark, count_of(wall_now()), random_hex(16));
    // A removal elsewhere may take the folder away while it is still empty.
    for (int attempt = 0; attempt < kCreateAttempts; ++attempt) {
      file_ = Descriptor(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
      if (file_) {
        partial_ = partial;
        return {};
      }
      if (errno != ENOENT || (!make_folders(folder) && errno != ENOENT)) break;
    }
    return fail();
  }

  Status write(std::string_view bytes) override {
    TRY(check_usable());
    unflushed_ += bytes.size();
    while (!bytes.empty()) {
      const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) return fail();
      if (written > 0) bytes.remove_prefix(written);
    }
    // Gigabytes left for the last sync would stall a node whose AOF is on the same disk.
    if (unflushed_ >= kWritebackBytes) {
      ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
      unflushed_ = 0;
    }
    return {};
  }

  Status finish() override {
    TRY(check_usable());
    stamp();
    if (::fsync(file_.get()) != 0 || ::rename(partial_.c_str(), root_->path(name_).c_str()) != 0) return fail();
    partial_.clear();
    // Up to the root, since whoever made one of these folders may not have synced it yet.
    for (fs::path folder = name_; !folder.empty();) {
      folder = folder.parent_path();
      if (!sync_folder(root_->path(folder)) && errno != ENOENT) return fail();
    }
    return {};
  }

 private:
  Status check_usable() const {
    TRY(outcome_);
    return root_->check_running("write", name_);
  }

  // The kernel's own stamps move only every few milliseconds, and inodes are reused, so versions could repeat.
  void stamp() const {
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    const timespec times[] = {now, now};
    ::futimens(file_.get(), times);
  }

  Status fail() {
    outcome_ = root_->failure("write", name_);
    discard();
    return outcome_;
  }

  void discard() {
    file_ = Descriptor();
    if (partial_.empty()) return;
    ::unlink(partial_.c_str());
    partial_.clear();
    root_->remove_empty_folders_above(name_);
  }

  std::shared_ptr<const Root> root_;
  std::string name_;
  fs::path partial_;  // Empty unless that file exists.
  Descriptor file_;
  std::size_t unflushed_ = 0;
  Status outcome_;
};

class DirectoryStore final : public ObjectStore {
 public:
  explicit DirectoryStore(const std::string& root) { root_->location = root; }

  const std::string& location() const override { return root_->location; }

  Status put(const std::string& name, std::string_view bytes) override {
    const std::unique_ptr<Upload> upload = TRY(begin_upload(name));
    TRY(upload->write(bytes));
    return upload->finish();
  }

  Result<std::unique_ptr<Upload>> begin_upload(const std::string& name) override {
    TRY(check_object_name(name));
    TRY(root_->check_running("write", name));
    auto upload = std::make_unique<FileUpload>(root_, name);
    TRY(upload->begin());
    return upload;
  }

  Result<rdb::Source> open(const std::string& name) override {
    TRY(check_object_name(name));
    TRY(root_->check_running("read", name));
    // Without O_NONBLOCK, a pipe in the object's place would hold this thread for ever.
    Descriptor opened(::open(root_->path(name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!opened) return errno == ENOENT ? missing_object(name) : root_->failure("read", name);
    const auto file = std::make_shared<Descriptor>(std::move(opened));
    return [root = root_, name, file](std::span<char> room) -> Result<std::size_t> {
      TRY(root->check_running("read", name));
      while (true) {
        const ssize_t size = ::read(file->get(), room.data(), room.size());
        if (size >= 0) return static_cast<std::size_t>(size);
        if (errno != EINTR) return root->failure("read", name);
      }
    };
  }

  Result<std::vector<ObjectInfo>> list(const std::string& folder) override {
    TRY(check_folder_name(folder));
    std::vector<ObjectInfo> objects;
    TRY(walk(folder, [&](const std::string& name, const struct stat& file) {
      if (!is_object_name(name)) return;
      const timespec& time = file.st_mtim;
      objects.push_back({.name = name,
                         .version = fmt::format("{}-{}-{}.{}", file.st_ino, file.st_size, time.tv_sec, time.tv_nsec),
                         .modified = unix_millis(time.tv_sec * 1000 + time.tv_nsec / 1'000'000)});
    }));
    std::ranges::sort(objects, {}, &ObjectInfo::name);
    return objects;
  }

  Status remove(const std::string& name) override {
    TRY(check_object_name(name));
    return remove_file(name);
  }

  Status clear_unfinished(const std::string& folder, UnixMillis before) override {
    TRY(check_folder_name(folder));
    std::vector<std::string> abandoned;
    TRY(walk(folder, [&](const std::string& name, const struct stat&) {
      const std::string_view leaf = split(name, '/').back();
      if (!leaf.starts_with(kPartialMark)) return;
      const std::optional<std::int64_t> began = parse_integer(split(leaf, '~')[1]);
      if (began && unix_millis(*began) < before) abandoned.push_back(name);
    }));
    for (const std::string& name : abandoned) TRY(remove_file(name));
    return {};
  }

  void interrupt() override { root_->interrupted = true; }

 private:
  Status remove_file(const std::string& name) const {
    TRY(root_->check_running("remove", name));
    const fs::path path = root_->path(name);
    if (::unlink(path.c_str()) != 0) return errno == ENOENT ? Status() : root_->failure("remove", name);
    // Removals must last in their order, or a power cut could bring back a backup without its parts.
    if (!sync_folder(path.parent_path()) && errno != ENOENT) return root_->failure("remove", name);
    root_->remove_empty_folders_above(name);
    return {};
  }

  // Visits objects and temporary files. It passes over what cannot be ours, such as lost+found.
  Status walk(const std::string& folder, FunctionRef<void(const std::string&, const struct stat&)> visit) const {
    TRY(root_->check_running("list", folder));
    if (std::ranges::count(folder, '/') > kDeepestFolder) return root_->failure("list", folder, ELOOP);
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(root_->path(folder).c_str()), ::closedir);
    if (!entries) return errno == ENOENT ? Status() : root_->failure("list", folder);
    while (true) {
      errno = 0;
      const dirent* entry = ::readdir(entries.get());
      if (entry == nullptr) return errno == 0 || errno == ENOENT ? Status() : root_->failure("list", folder);
      const std::string leaf = entry->d_name;
      if (!is_object_name(leaf) && !leaf.starts_with(kPartialMark)) continue;
      struct stat file = {};
      if (::fstatat(::dirfd(entries.get()), leaf.c_str(), &file, 0) != 0) {
        if (errno != ENOENT) return root_->failure("list", folder);
      } else if (S_ISDIR(file.st_mode)) {
        TRY(walk(folder + leaf + '/', visit));
      } else if (S_ISREG(file.st_mode)) {
        visit(folder + leaf, file);
      }
    }
  }

  std::shared_ptr<Root> root_ = std::make_shared<Root>();
};

}  // namespace

std::unique_ptr<ObjectStore> directory_store(const std::string& root) { return std::make_unique<DirectoryStore>(root); }

}  // namespace redoubt::clusterd
