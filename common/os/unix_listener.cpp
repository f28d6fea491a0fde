#include "common/os/unix_listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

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

}  // namespace

Result<std::unique_ptr<UnixListener>> UnixListener::open(AsioLoop& loop, const std::string& path, unsigned mode,
                                                         net::Listener::OnAccept on_accept) {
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
  if (::chmod(path.c_str(), mode) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) return errno_error(failure);
  listener->listener_ = adopt_listener(loop, std::move(socket), std::move(on_accept));
  return listener;
}

UnixListener::UnixListener(std::string path) : path_(std::move(path)), inode_(inode_at(path_)) {}

UnixListener::~UnixListener() {
  if (inode_at(path_) == inode_) ::unlink(path_.c_str());
}

}  // namespace redoubt::os
