#include "server/net/process.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/net/descriptors.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

Process::Process(Registry& registry, NodeFacts& facts, os::AsioLoop& loop, Shutdown& shutdown)
    : facts_(facts), loop_(loop), shutdown_(shutdown) {
  config::Settings& settings = registry.settings;
  settings.add({.name = "logfile",
                .value = config::text(log_file_),
                .help = "The file to append the log to; empty for standard output.",
                .startup_only = true});
  settings.add({.name = "loglevel",
                .value = config::choice(log_level_, {"debug", "verbose", "notice", "warning", "nothing"}),
                .help = "The least important messages to log.",
                .on_change = [this]() -> Status {
                  log::set_level(log_level_);
                  return {};
                }});
  settings.add({.name = "pidfile",
                .value = config::text(pid_file_),
                .help = "A file that holds the process id while the node runs.",
                .startup_only = true});
}

void Process::start() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // The failed write is reported instead.
  net::raise_descriptor_limit();
  std::string& dir = facts_.dir;
  or_throw(prepare_directory(dir));
  if (::chdir(dir.c_str()) != 0) throw StartupError(errno_error("cannot enter directory " + dir).message);
  dir = std::filesystem::current_path();
  or_throw(log::open(log_file_));
  log::set_level(log_level_);
  if (!pid_file_.empty()) {
    // Only a warning, since stock config files name a place that only root can write to.
    const Status written = replace_file(pid_file_, fmt::format("{}\n", ::getpid()));
    if (!written) log::warn("no pid file: {}", written.error().message);
    if (written) shutdown_.exiting.connect([this] { ::unlink(pid_file_.c_str()); });
  }
  constexpr int kSlackNanos = 1000;  // Linux would otherwise add 50 microseconds to each nap between turns.
  ::prctl(PR_SET_TIMERSLACK, kSlackNanos, 0, 0, 0);
  loop_.on_signals({SIGTERM, SIGINT}, [this](int number) { shutdown_.on_signal(number == SIGINT); });
}

}  // namespace redoubt::server
