#include <csignal>
#include <cstdio>

#include "clusterd/daemon.h"
#include "common/base/log.h"
#include "common/base/service_manager.h"
#include "common/base/version.h"
#include "common/net/descriptors.h"
#include "common/os/system_threads.h"

namespace redoubt::clusterd {
namespace {

void run(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  net::raise_descriptor_limit();
  os::LocalMachine local;
  local.loop.on_signals({SIGINT, SIGTERM}, [&](int) { local.loop.stop(); });
  Daemon daemon(local.machine, options);
  log::info("redoubt-clusterd {} serves {}://{}", version(), options.https ? "https" : "http",
            net::to_string(options.listen));
  notify_ready();
  local.loop.run();
}

}  // namespace
}  // namespace redoubt::clusterd

int main(int argc, char** argv) {
  try {
    redoubt::clusterd::run(redoubt::clusterd::load_options(argc, argv));
  } catch (const redoubt::StartupError& failure) {
    std::fprintf(stderr, "redoubt-clusterd: %s\n", failure.what());
    return 1;
  }
}
