#include "common/os/unix_listener.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

namespace redoubt::os {
namespace {

Descriptor unix_socket() { return Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)); }

std::uint64_t inode_at(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

Status remove_stale_socket(const sockaddr_un& address, const std::string& failure) {
  struct stat file{};
  if (::lstat(address.sun_path, &file) != 0) return {};
  if (!S_ISSOCK(file.st_mode)) return error("{}: a file that is not a socket is there", failure);
  const Descriptor probe = unix_socket();
  if (::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EAGAIN) {
    return error("{}: another process listens there", failure);
  }
  if (errno != ECONNREFUSED || ::unlink(address.sun_path) != 0) return errno_error(failure);
  return {};
}

Status grant_access(const UnixSocketOptions& options, const std::string& failure) {
  const char* path = options.path.c_str();
  if (!options.group.empty()) {
    const group* found = ::getgrnam(options.group.c_str());
    if (found == nullptr) return error("{}: there is no group named {}", failure, options.group);
    if (::chown(path, static_cast<uid_t>(-1), found->gr_gid) != 0) return errno_error(failure);
  }
  return options.mode == 0 || ::chmod(path, options.mode) == 0 ? Status() : errno_error(failure);
}

}  // namespace

net::Address unix_address_of(int socket) {
  sockaddr_un address{};
  socklen_t size = sizeof address;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return {};
  if (address.sun_family != AF_UNIX || address.sun_path[0] == '\0') return {};
  const std::string path(address.sun_path, ::strnlen(address.sun_path, sizeof address.sun_path));
  std::error_code ignored;
  return {std::filesystem::absolute(path, ignored).lexically_normal(), 0};
}

Result<std::unique_ptr<UnixListener>> UnixListener::open(AsioLoop& loop, const UnixSocketOptions& options,
                                                         net::Listener::OnAccept on_accept) {
  const std::string& path = options.path;
  const std::string failure = "cannot listen on " + path;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return error("{}: a socket's path is limited to {} bytes", failure, sizeof address.sun_path - 1);
  }
  path.copy(address.sun_path, path.size());
  TRY(remove_stale_socket(address, failure));
  Descriptor socket = unix_socket();
  if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return errno_error(failure);
  }
  std::unique_ptr<UnixListener> listener(new UnixListener(path));
  // Nobody can connect before listen(), so the mode is in force from the first client on.
  TRY(grant_access(options, failure));
  if (::listen(socket.get(), SOMAXCONN) != 0) return errno_error(failure);
  listener->listener_ = adopt_listener(loop, std::move(socket), std::move(on_accept));
  return listener;
}

UnixListener::UnixListener(std::string path) : path_(std::move(path)), inode_(inode_at(path_)) {}

UnixListener::~UnixListener() {
  if (inode_at(path_) == inode_) ::unlink(path_.c_str());
}

}  // namespace redoubt::os
