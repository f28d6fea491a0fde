#include "cli/backup/partial_backup.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>
#include <vector>

#include "common/base/text.h"

namespace redoubt::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPartial = ".partial";
constexpr const char* kRemoved = ".removed";

std::string lock_in(const std::string& directory) { return directory + "/lock"; }

// A file and not the directory, since only a file's lock is seen by other hosts that share the directory.
Descriptor open_lock(const std::string& draft) {
  return Descriptor(::open(lock_in(draft).c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
}

Status remove_remains(const fs::path& remains) {
  std::error_code failure;
  fs::remove_all(remains, failure);
  // Another backup may be removing them too.
  if (!failure || failure == std::errc::no_such_file_or_directory) return {};
  return error("cannot remove {}: {}", remains.string(), failure.message());
}

Status remove_if_abandoned(const fs::path& draft) {
  const fs::path remains = fs::path(draft).replace_extension(kRemoved);
  {
    const Descriptor lock = open_lock(draft);
    if (!lock || ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK || errno == ENOENT) return {};
      return errno_error("cannot tell whether a backup is still writing " + draft.string());
    }
    TRY(rename_durably(draft, remains));
  }
  TRY(remove_remains(remains));
  fmt::print("Removed {}, which an interrupted backup left\n", draft.string());
  return {};
}

}  // namespace

Result<PartialBackup> PartialBackup::begin(const std::string& backup) {
  const std::string path = backup + kPartial;
  // Until it is locked, another backup may take it for abandoned. It is then made again.
  while (true) {
    if (::mkdir(path.c_str(), 0700) != 0) return errno_error("cannot create " + path);
    Descriptor lock = open_lock(path);
    if (!lock && errno != ENOENT) return errno_error("cannot create " + lock_in(path));
    // Where the file system has no locks, no other backup gets one either.
    if (lock) ::flock(lock.get(), LOCK_EX);
    if (::access(path.c_str(), F_OK) == 0) return PartialBackup(path, std::move(lock));
  }
}

Status PartialBackup::publish() {
  const std::string backup = fs::path(path_).replace_extension();
  TRY(rename_durably(path_, backup));
  lock_ = Descriptor();
  ::unlink(lock_in(backup).c_str());
  return {};
}

void PartialBackup::discard() {
  lock_ = Descriptor();
  std::ignore = remove_remains(path_);
}

Status remove_backup(const fs::path& backup) {
  const std::string remains = backup.string() + kRemoved;
  TRY(rename_durably(backup, remains));
  TRY(remove_remains(remains));
  fmt::print("Removed {}\n", backup.string());
  return {};
}

void remove_leftovers(const fs::path& directory) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (fs::is_directory(entry.symlink_status(ignored)) && glob_match(kBackupNames, entry.path().stem().string())) {
      found.push_back(entry.path());
    }
  }
  for (const fs::path& path : found) {
    Status removed;
    if (path.extension() == kPartial) removed = remove_if_abandoned(path);
    if (path.extension() == kRemoved) removed = remove_remains(path);
    if (!removed) fmt::print(stderr, "{}\n", removed.error().message);
  }
}

}  // namespace redoubt::cli
