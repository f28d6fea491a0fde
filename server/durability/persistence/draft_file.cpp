#include "server/durability/persistence/draft_file.h"

#include "common/aof/manifest.h"
#include "common/base/paced_io.h"
#include "common/config/settings.h"
#include "server/data/keyspace/disposal.h"

namespace redoubt::server {
namespace {

// A file's blocks are freed when its last descriptor closes. Null if it cannot be opened.
std::unique_ptr<File> pin(Disk& disk, const std::string& path) {
  const bool is_large = size_of_file(disk, path) > kFreeingStepBytes;
  Result<std::unique_ptr<File>> file = disk.open(path, (is_large ? O_WRONLY : O_RDONLY) | O_NONBLOCK);
  if (!file && is_large) file = disk.open(path, O_RDONLY | O_NONBLOCK);
  return file ? file.take() : nullptr;
}

}  // namespace

std::uint64_t size_of_file(const Disk& disk, const std::string& path) {
  return disk.status(path).value_or(FileStatus{}).size;
}

void close_later(std::unique_ptr<File> file) {
  if (!file) return;
  dispose_slowly(std::shared_ptr<File>(file.release(), [](File* last) {
    const std::unique_ptr<File> closing(last);
    shrink_if_abandoned(*closing);
  }));
}

Status remove_file(Disk& disk, const std::string& path) {
  if (disk.status(path).value_or(FileStatus{}).is_directory) return error("{} is a directory", path);
  std::unique_ptr<File> pinned = pin(disk, path);
  Status removed = disk.remove(path);
  close_later(std::move(pinned));
  return removed;
}

Result<std::unique_ptr<DraftFile>> DraftFile::create(Disk& disk, std::string path) {
  std::ignore = remove_file(disk, path);  // Left by a crash, or still open in a child that is being killed.
  std::unique_ptr<File> file = TRY(disk.open(path, O_WRONLY | O_CREAT | O_EXCL));
  return std::make_unique<DraftFile>(disk, std::move(path), std::move(file));
}

DraftFile::~DraftFile() {
  if (!path_.empty()) std::ignore = disk_.remove(path_);
  close_later(std::move(file_));
}

Status DraftFile::fill(FunctionRef<Status(rdb::Sink)> write) const {
  PacedWriter paced(*file_);
  const Status written = write([&](std::string_view bytes) { return paced.write(bytes); });
  if (!written) return error("{}: {}", path_, written.error().message);
  return file_->sync();
}

Status DraftFile::publish(const std::string& path) {
  std::unique_ptr<File> replaced = pin(disk_, path);
  TRY(disk_.rename_durably(path_, path));
  path_.clear();
  close_later(std::move(replaced));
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
