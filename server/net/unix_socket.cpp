#include "server/net/unix_socket.h"

#include <functional>
#include <utility>

#include "common/base/log.h"
#include "common/base/version.h"
#include "common/os/unix_socket_settings.h"
#include "server/engine/registry.h"
#include "server/net/listeners.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

UnixSocket::UnixSocket(Registry& registry, os::AsioLoop& loop, Listeners& listeners, Shutdown& shutdown)
    : loop_(loop), listeners_(listeners) {
  os::declare_settings(registry.settings, options_);
  shutdown.exiting.connect([this] { listener_.reset(); });
}

void UnixSocket::start() {
  if (!is_wanted()) return;
  auto opened = os::UnixListener::open(loop_, options_, std::bind_front(&Listeners::accept, &listeners_));
  // Only a warning, since 0.1.0 started whatever the path was.
  if (!opened && !listeners_.hosts().empty()) return log::warn("no Unix socket: {}", opened.error().message);
  listener_ = or_throw(std::move(opened));
  log::info("redoubt-server {} is listening on {}", version(), options_.path);
}

}  // namespace redoubt::server
