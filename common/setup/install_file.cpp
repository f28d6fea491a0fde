#include "common/setup/install_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/files.h"

namespace redoubt::setup {

Status install_file(const std::string& path, std::string_view contents, unsigned mode, std::string owned_like) {
  if (owned_like.empty()) owned_like = std::filesystem::path(path).parent_path();
  struct stat model{};
  if (::stat(owned_like.c_str(), &model) != 0) return errno_error("cannot write " + path);
  std::string draft = path + ".XXXXXX";
  const Descriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return errno_error("cannot write " + path);
  const bool whole = write_all(file.get(), contents) && ::fchown(file.get(), model.st_uid, model.st_gid) == 0 &&
                     ::fchmod(file.get(), mode) == 0 && ::fsync(file.get()) == 0;
  const Status installed = whole ? rename_durably(draft, path) : errno_error("cannot write " + path);
  if (!installed) ::unlink(draft.c_str());
  return installed;
}

}  // namespace redoubt::setup
