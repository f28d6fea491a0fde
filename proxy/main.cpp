#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "common/base/log.h"
#include "common/base/service_manager.h"
#include "common/base/version.h"
#include "common/net/descriptors.h"
#include "common/os/system_threads.h"
#include "common/os/unix_listener.h"
#include "proxy/daemon/daemon.h"

namespace redoubt::proxy {
namespace {

// Clients must leave descriptors for the links, or a full proxy could not follow a failover.
void fit_to_descriptors(std::size_t& max_clients) {
  constexpr std::size_t kLinks = 128;
  net::raise_descriptor_limit();
  const auto room = static_cast<std::size_t>(net::descriptors_for_clients(kLinks));
  if (room >= max_clients) return;
  log::warn("The limit on open files leaves room for {} clients, so maxclients is lowered from {}", room, max_clients);
  max_clients = room;
}

void run(Configuration configuration) {
  std::signal(SIGPIPE, SIG_IGN);
  fit_to_descriptors(configuration.clients.max_clients);
  os::LocalMachine local;
  std::unique_ptr<Daemon> daemon;
  std::unique_ptr<os::UnixListener> unix_listener;
  bool draining = false;
  // No handler runs before the loop does, by when there is a daemon.
  local.loop.on_signals({SIGINT, SIGTERM}, [&](int) {
    if (std::exchange(draining, true)) {
      log::warn("Exiting at once, on a second signal");
      std::_Exit(EXIT_SUCCESS);
    }
    unix_listener.reset();
    daemon->drain([&] { local.loop.stop(); });
  });
  if (!configuration.unix_socket.empty()) {
    unix_listener = or_throw(os::UnixListener::open(
        local.loop, {.path = configuration.unix_socket, .mode = configuration.unix_socket_mode},
        [&](std::unique_ptr<net::Connection> connection) { daemon->accept(std::move(connection)); }));
    log::info("redoubt-proxy {} serves {} on {}", version(), configuration.name, configuration.unix_socket);
  }
  daemon = std::make_unique<Daemon>(local.machine, std::move(configuration));
  notify_ready();
  local.loop.run();
}

}  // namespace
}  // namespace redoubt::proxy

int main(int argc, char** argv) {
  try {
    redoubt::proxy::run(redoubt::proxy::load_configuration(argc, argv));
  } catch (const redoubt::StartupError& failure) {
    std::fprintf(stderr, "redoubt-proxy: %s\n", failure.what());
    return 1;
  }
}
