#include "server/net/shutdown.h"

#include <cstdlib>

#include "common/base/log.h"
#include "common/net/connection.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"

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
    TRY(call.owner<Shutdown>().abort());
    call.reply.ok();
    return {};
  }
  const bool interrupts_script = call.owner<Shutdown>().interrupts_script(call.client);
  // Saving now would store half of a script's writes.
  if (!no_save && interrupts_script) {
    return error("BUSY Redis is busy running a script. You can only call SCRIPT KILL or SHUTDOWN NOSAVE.");
  }
  if (save || no_save) request.save = save ? ShutdownRequest::Save::kYes : ShutdownRequest::Save::kNo;
  request.may_hand_over = !request.now && !interrupts_script;
  TRY(call.owner<Shutdown>().begin(request, &call.client));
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

Shutdown::Shutdown(Registry& registry, const Clock& clock, const Dispatcher& dispatcher,
                   std::function<void()> end_process)
    : clock_(clock), dispatcher_(dispatcher), end_process_(std::move(end_process)) {
  registry.commands.add("server", kCommands, this);
}

Shutdown::~Shutdown() = default;

void Shutdown::on_signal(bool is_interrupt) {
  const bool insists = pending_ && is_interrupt;
  if (!pending_ || insists) static_cast<void>(begin({.may_hand_over = !insists, .now = insists}));
}

bool Shutdown::interrupts_script(const Client& asker) const { return dispatcher_.running_client() != &asker; }

Status Shutdown::begin(ShutdownRequest request, Client* asker) {
  request.made = clock_.now();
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
  end_process_();
  std::abort();
}

}  // namespace redoubt::server
