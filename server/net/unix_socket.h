// The node's Unix socket, if it has one. Its clients are like those of the plain port.
#pragma once

#include <memory>

#include "common/os/unix_listener.h"

namespace redoubt::server {

class Listeners;
class Shutdown;
struct Registry;

class UnixSocket {
 public:
  UnixSocket(Registry& registry, os::AsioLoop& loop, Listeners& listeners, Shutdown& shutdown);

  bool is_wanted() const { return !options_.path.empty(); }
  void start();  // After the listeners.

 private:
  os::AsioLoop& loop_;
  Listeners& listeners_;
  os::UnixSocketOptions options_;
  std::unique_ptr<os::UnixListener> listener_;
};

}  // namespace redoubt::server
