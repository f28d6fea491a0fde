#include "server/durability/persistence/draft_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/aof/manifest.h"
#include "common/config/settings.h"
#include "server/data/keyspace/disposal.h"

namespace redoubt::server {
namespace {

// A file's blocks are freed when its last descriptor closes.
std::shared_ptr<Descriptor> pin(const std::string& path) {
  return std::make_shared<Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

bool may_exist(const std::string& path) {
  struct stat facts{};
  return ::lstat(path.c_str(), &facts) == 0 || errno != ENOENT;
}

std::uint64_t size_of_file(const std::string& path) {
  struct stat facts{};
  return ::stat(path.c_str(), &facts) == 0 ? facts.st_size : 0;
}

void remove_file(const std::string& path) {
  std::shared_ptr<Descriptor> pinned = pin(path);
  ::unlink(path.c_str());
  if (*pinned) dispose_later(std::move(pinned));
}

Result<std::unique_ptr<DraftFile>> DraftFile::create(std::string path) {
  remove_file(path);  // Left by a crash, or still open in a child that is being killed.
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file) return errno_error("cannot create " + path);
  return std::make_unique<DraftFile>(std::move(path), std::move(file));
}

DraftFile::~DraftFile() {
  if (!path_.empty()) ::unlink(path_.c_str());
  dispose_later(std::make_shared<Descriptor>(std::move(file_)));
}

Status DraftFile::fill(FunctionRef<Status(rdb::Sink)> write) const {
  constexpr off_t kWritebackBytes = 4 << 20;
  off_t size = 0;
  off_t on_its_way = 0;
  const Status written = write([&](std::string_view bytes) -> Status {
    TRY(write_all(file_.get(), bytes));
    size += static_cast<off_t>(bytes.size());
    // The disk works while we encode, which leaves the final sync little to do.
    if (size - on_its_way >= kWritebackBytes) {
      ::sync_file_range(file_.get(), std::exchange(on_its_way, size), 0, SYNC_FILE_RANGE_WRITE);
    }
    return {};
  });
  if (!written) return error("{}: {}", path_, written.error().message);
  if (::fsync(file_.get()) != 0) return errno_error("cannot sync " + path_);
  return {};
}

Status DraftFile::publish(const std::string& path) {
  std::shared_ptr<Descriptor> replaced = pin(path);
  TRY(rename_durably(path_, path));
  path_.clear();
  dispose_later(std::move(replaced));
  return {};
}

config::Binding file_name(std::string& variable) {
  return {.get = [&variable] { return variable; },
          .set = [&variable](std::string_view name) -> Status {
            if (!aof::is_file_name(name)) return Error{"must be a file name, not a path"};
            variable = name;
            return {};
          }};
}

}  // namespace redoubt::server
