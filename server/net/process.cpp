#include "server/net/process.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/config/settings.h"
#include "common/net/descriptors.h"
#include "server/data/keyspace/context.h"
#include "server/engine/dispatcher.h"
#include "server/net/shutdown.h"

namespace redoubt::server {

Process::Process(Server& server) : server_(server), ticker_(server.loop()) { add_settings(); }

void Process::add_settings() {
  config::Settings& settings = server_.settings();
  ServerOptions& options = server_.options;
  settings.add({.name = "dir",
                .value = config::text(options.dir),
                .help = "The directory for the node's files; it is created if need be.",
                .startup_only = true,
                .is_protected = true});
  settings.add({.name = "databases",
                .value = config::integer(options.databases, 1, 65536),
                .help = "How many numbered databases there are.",
                .startup_only = true});
  settings.add({.name = "proto-max-bulk-len",
                .value = config::bytes(options.max_bulk_bytes, 1 << 20, UINT32_MAX),
                .help = "The largest argument, and so the largest string."});
  settings.add({.name = "hz",
                .value = config::integer(options.hz, 1, 500),
                .help = "How many times a second background work runs.",
                .on_change = [this]() -> Status {
                  start_ticking();
                  return {};
                }});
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
  std::string& dir = server_.options.dir;
  or_throw(prepare_directory(dir));
  if (::chdir(dir.c_str()) != 0) throw StartupError(errno_error("cannot enter directory " + dir).message);
  dir = std::filesystem::current_path();
  or_throw(log::open(log_file_));
  log::set_level(log_level_);
  if (!pid_file_.empty()) {
    // Only a warning, since stock config files name a place that only root can write to.
    const Status written = replace_file(pid_file_, fmt::format("{}\n", ::getpid()));
    if (!written) log::warn("no pid file: {}", written.error().message);
    if (written) server_.get<Shutdown>().exiting.connect([this] { ::unlink(pid_file_.c_str()); });
  }
  start_ticking();
}

void Process::start_ticking() {
  ticker_.every(Micros(Seconds(1)) / server_.options.hz, [this] {
    if (server_.dispatcher().busy()) return;
    server_.keyspace().clock.set_uptime(server_.uptime());
    server_.tick();
  });
}

}  // namespace redoubt::server
