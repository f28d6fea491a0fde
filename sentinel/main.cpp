#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <functional>

#include "common/base/service_manager.h"
#include "common/net/descriptors.h"
#include "common/os/system_threads.h"
#include "common/os/unix_listener.h"
#include "sentinel/daemon/daemon.h"

namespace redoubt::sentinel {
namespace {

std::unique_ptr<os::UnixListener> listen_at(const os::UnixSocketOptions& options, os::AsioLoop& loop, Daemon& daemon) {
  if (options.path.empty()) return nullptr;
  auto opened = os::UnixListener::open(loop, options, std::bind_front(&Daemon::accept, &daemon));
  if (opened) return opened.take();
  log::warn("No Unix socket: {}", opened.error().message);
  return nullptr;
}

int run(Configuration configuration) {
  std::signal(SIGPIPE, SIG_IGN);
  net::raise_descriptor_limit();
  os::LocalMachine local;
  local.loop.on_signals({SIGINT, SIGTERM}, [&](int) { local.loop.stop(); });
  const std::string pid_file = configuration.pid_file;
  const os::UnixSocketOptions unix_socket = configuration.unix_socket;
  int exit_code = 0;
  Daemon daemon(local.machine, std::move(configuration), [&](int code) {
    exit_code = code;
    local.loop.stop();
  });
  const std::unique_ptr<os::UnixListener> unix_listener = listen_at(unix_socket, local.loop, daemon);
  if (const Status written = pid_file.empty() ? Status() : replace_file(pid_file, fmt::format("{}\n", ::getpid()));
      !written) {
    log::warn("No pid file: {}", written.error().message);
  }
  notify_ready();  // Not once there is a quorum: the other sentinels may be waiting for this host to boot.
  local.loop.run();
  if (!pid_file.empty()) ::unlink(pid_file.c_str());
  return exit_code;
}

}  // namespace
}  // namespace redoubt::sentinel

int main(int argc, char** argv) {
  try {
    return redoubt::sentinel::run(redoubt::sentinel::configure(argc, argv));
  } catch (const redoubt::StartupError& failure) {
    std::fprintf(stderr, "redoubt-sentinel: %s\n", failure.what());
    return 1;
  }
}
