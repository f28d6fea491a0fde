#include "server/core/shutdown.h"

#include <csignal>
#include <cstdlib>

#include "common/base/log.h"
#include "common/net/event_loop.h"
#include "server/command/call.h"
#include "server/core/dispatcher.h"

namespace redoubt::server {
namespace {

Status shutdown(Call& call) {
  ShutdownRequest request;
  bool save = false;
  bool no_save = false;
  bool abort = false;
  for (Args& args = call.args; !args.done();) {
    bool* const flag = args.accept("save")     ? &save
                       : args.accept("nosave") ? &no_save
                       : args.accept("now")    ? &request.now
                       : args.accept("force")  ? &request.force
                       : args.accept("abort")  ? &abort
                                               : nullptr;
    if (flag == nullptr) return syntax_error();
    *flag = true;
  }
  if ((save && no_save) || (abort && call.argv.size() > 2)) return syntax_error();
  if (abort) return error("ERR No shutdown in progress.");
  // Saving now would store half of a script's writes.
  if (!no_save && call.server.dispatcher().running_client() != &call.client) {
    return error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.");
  }
  if (save || no_save) request.save = save ? ShutdownRequest::Save::kYes : ShutdownRequest::Save::kNo;
  return call.server.get<Shutdown>().exit(request);
}

constexpr Command kCommands[] = {
    {.name = "shutdown",
     .arity = at_least(1),
     .flags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kNoMulti | Flag::kAllowBusy,
     .handler = shutdown,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Saves the data if so configured, and stops the node."},
};

}  // namespace

Shutdown::Shutdown(Server& server) : server_(server) { server.add_commands("server", kCommands); }

void Shutdown::start() {
  server_.loop().on_signals({SIGTERM, SIGINT}, [this](int) { server_.dispatcher().when_idle([this] { exit({}); }); });
}

Error Shutdown::exit(const ShutdownRequest& request) {
  for (const auto& step : steps_) {
    const Status done = step(request);
    if (done) continue;
    log::error("while shutting down: {}", done.error().message);
    if (!request.force) return error("ERR Errors trying to SHUTDOWN. Check logs.");
  }
  exiting();
  log::info("stopped");
  std::_Exit(EXIT_SUCCESS);  // Freeing every key would only delay the restart.
}

}  // namespace redoubt::server
