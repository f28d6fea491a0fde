#include "common/base/files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace redoubt {

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Result<std::string> read_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno_error("cannot open " + path);
  std::string contents;
  char block[64 * 1024];
  while (const ssize_t got = ::read(file.get(), block, sizeof block)) {
    if (got > 0) {
      contents.append(block, got);
    } else if (errno != EINTR) {
      return errno_error("cannot read " + path);
    }
  }
  return contents;
}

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

Status rename_durably(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return errno_error("cannot rename " + from + " to " + to);
  const std::filesystem::path parent = std::filesystem::path(to).parent_path() / ".";
  const Descriptor directory(::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory || ::fsync(directory.get()) != 0) return errno_error("cannot sync the directory of " + to);
  return {};
}

Status replace_file(const std::string& path, std::string_view contents, unsigned mode) {
  const std::string temporary = path + ".tmp";
  const Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file) return errno_error("cannot create " + temporary);
  if (const Status written = write_all(file.get(), contents); !written) {
    return error("{}: {}", temporary, written.error().message);
  }
  if (::fsync(file.get()) != 0) return errno_error("cannot sync " + temporary);
  return rename_durably(temporary, path);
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
