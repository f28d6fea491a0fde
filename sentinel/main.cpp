#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "common/base/service_manager.h"
#include "common/net/descriptors.h"
#include "common/os/system_threads.h"
#include "sentinel/daemon/daemon.h"

namespace redoubt::sentinel {
namespace {

int run(Configuration configuration) {
  std::signal(SIGPIPE, SIG_IGN);
  net::raise_descriptor_limit();
  os::LocalMachine local;
  local.loop.on_signals({SIGINT, SIGTERM}, [&](int) { local.loop.stop(); });
  const std::string pid_file = configuration.pid_file;
  int exit_code = 0;
  Daemon daemon(local.machine, std::move(configuration), [&](int code) {
    exit_code = code;
    local.loop.stop();
  });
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
