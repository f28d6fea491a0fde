#include "common/base/files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/base/disk.h"

namespace redoubt {

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Result<std::string> read_file(const std::string& path) { return local_disk().read(path); }

Status write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno != EINTR) {
      return errno_error("write failed");
    }
  }
  return {};
}

Status rename_durably(const std::string& from, const std::string& to) { return local_disk().rename_durably(from, to); }

Status replace_file(const std::string& path, std::string_view contents, unsigned mode) {
  return local_disk().replace(path, contents, mode);
}

Status prepare_directory(const std::string& path) {
  std::error_code failure;
  std::filesystem::create_directories(path, failure);
  if (failure) return error("cannot use directory {}: {}", path, failure.message());
  // Trying is the only sure test: access() says yes to root on file systems that then refuse.
  std::string probe = path + "/.probe-XXXXXX";
  const Descriptor file(::mkstemp(probe.data()));
  if (!file) return errno_error("cannot write in directory " + path);
  ::unlink(probe.c_str());
  return {};
}

Result<std::pair<Descriptor, Descriptor>> socket_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return errno_error("cannot make a socket pair");
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

}  // namespace redoubt
