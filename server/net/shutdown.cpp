#include "server/net/shutdown.h"

#include <csignal>
#include <cstdlib>

#include "common/base/log.h"
#include "common/net/connection.h"
#include "common/net/event_loop.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kFailure = "ERR Errors trying to SHUTDOWN. Check logs.";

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
  if (abort) {
    TRY(call.server.get<Shutdown>().abort());
    call.reply.ok();
    return {};
  }
  const bool interrupts_script = call.server.dispatcher().running_client() != &call.client;
  // Saving now would store half of a script's writes.
  if (!no_save && interrupts_script) {
    return error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.");
  }
  if (save || no_save) request.save = save ? ShutdownRequest::Save::kYes : ShutdownRequest::Save::kNo;
  request.may_hand_over = !request.now && !interrupts_script;
  TRY(call.server.get<Shutdown>().begin(request, &call.client));
  if (!call.client.connected()) call.reply.ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "shutdown",
     .arity = at_least(1),
     .flags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kNoMulti | Flag::kAllowBusy,
     .handler = shutdown,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Hands a group over to a replica, saves the data if so configured, and stops the node."},
};

}  // namespace

Shutdown::Shutdown(Server& server) : server_(server) { server.add_commands("server", kCommands); }

Shutdown::~Shutdown() = default;

void Shutdown::start() {
  server_.loop().on_signals({SIGTERM, SIGINT}, [this](int number) {
    server_.dispatcher().when_idle([this, number] {
      const bool insists = pending_ && number == SIGINT;
      if (!pending_ || insists) static_cast<void>(begin({.may_hand_over = !insists, .now = insists}));
    });
  });
}

Status Shutdown::begin(const ShutdownRequest& request, Client* asker) {
  const auto go_on = [this] {
    if (pending_) exit(*pending_);
  };
  if (!request.may_hand_over || (!pending_ && (prelude == nullptr || !prelude->begin(go_on)))) return exit(request);
  pending_ = request;
  // A former primary closes its clients, but this one must not take that for the end of the process.
  if (asker != nullptr && asker->connected()) {
    asker->hand_over([this](std::unique_ptr<net::Connection> connection) {
      connection->pause_reading();
      askers_.push_back(std::move(connection));
      if (!pending_) fail();
    });
  }
  return {};
}

Status Shutdown::abort() {
  if (!pending_) return error("ERR No shutdown in progress.");
  log::warn("the shutdown was aborted");
  fail();
  return {};
}

void Shutdown::fail() {
  if (std::exchange(pending_, std::nullopt)) prelude->cancel();
  for (const auto& connection : std::exchange(askers_, {})) connection->write(fmt::format("-{}\r\n", kFailure));
}

Error Shutdown::exit(const ShutdownRequest& request) {
  for (const auto& step : steps_) {
    const Status done = step(request);
    if (done) continue;
    log::error("while shutting down: {}", done.error().message);
    if (request.force) continue;
    fail();
    return {std::string(kFailure)};
  }
  exiting();
  log::info("stopped");
  std::_Exit(EXIT_SUCCESS);  // Freeing every key would only delay the restart.
}

}  // namespace redoubt::server
