#include "common/base/disk.h"

namespace redoubt {

Status File::write(std::string_view bytes) {
  while (!bytes.empty()) bytes.remove_prefix(TRY(write_some(bytes)));
  return {};
}

Result<std::string> Disk::read(const std::string& path) {
  const std::unique_ptr<File> file = TRY(open(path, O_RDONLY));
  std::string contents;
  char block[64 * 1024];
  while (const std::size_t size = TRY(file->read(block))) contents.append(block, size);
  return contents;
}

Status Disk::rename_durably(const std::string& from, const std::string& to) {
  TRY(rename(from, to));
  return sync_name(to);
}

Status Disk::replace(const std::string& path, std::string_view contents, unsigned mode) {
  const std::string temporary = path + ".tmp";
  const std::unique_ptr<File> file = TRY(open(temporary, O_WRONLY | O_CREAT | O_TRUNC, mode));
  if (const Status written = file->write(contents); !written) {
    return error("{}: {}", temporary, written.error().message);
  }
  TRY(file->sync());
  return rename_durably(temporary, path);
}

}  // namespace redoubt
