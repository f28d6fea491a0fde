// A listener on a Unix socket.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/os/asio_loop.h"

namespace redoubt::os {

struct UnixSocketOptions {
  std::string path;
  unsigned mode = 0;  // 0 leaves it to the umask.
  std::string group;  // Empty means the process's own.
};

class UnixListener {
 public:
  // Replaces a socket on which nothing listens, and refuses a live one or any other kind of file.
  static Result<std::unique_ptr<UnixListener>> open(AsioLoop& loop, const UnixSocketOptions& options,
                                                    net::Listener::OnAccept on_accept);
  ~UnixListener();  // Removes the socket's file, unless another has taken its place.

 private:
  explicit UnixListener(std::string path);

  std::string path_;
  std::uint64_t inode_;
  std::unique_ptr<net::Listener> listener_;
};

// See net::is_unix_socket(). Empty for any other kind of socket, and for one of a pair.
net::Address unix_address_of(int socket);

// Takes over any stream socket that already listens.
std::unique_ptr<net::Listener> adopt_listener(AsioLoop& loop, Descriptor socket, net::Listener::OnAccept on_accept);

}  // namespace redoubt::os
