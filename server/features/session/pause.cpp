#include "server/features/session/pause.h"

#include <algorithm>

#include "server/data/keyspace/context.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/features/session/client_commands.h"

namespace redoubt::server {
namespace {

Status pause(Call& call) {
  if (call.argv.size() > 4) return bad_subcommand(call.argv);
  const std::string mode = call.argv.size() == 4 ? to_lower(call.argv[3]) : "all";
  if (mode != "all" && mode != "write") return error("ERR CLIENT PAUSE mode must be WRITE or ALL");
  if (const Timeout duration = TRY(to_timeout_from_millis(call.args.next())))
    call.owner<Pause>().begin(*duration, mode == "all");
  call.reply.ok();
  return {};
}

Status unpause(Call& call) {
  call.owner<Pause>().end();
  call.reply.ok();
  return {};
}

// What these replicate is held back until the pause is over, so they need not wait themselves.
bool changes_only_script_cache(const Command& command) {
  return command.name == "script|load" || command.name == "script|flush";
}

bool waits_with_writes(Dispatcher& dispatcher, const Request& request) {
  if (!request.may_write()) return false;
  Client& client = request.client;
  if (!client.transaction || request.command.name != "exec") return !changes_only_script_cache(request.command);
  return std::ranges::any_of(client.transaction->queue, [&](const Transaction::Queued& queued) {
    return waits_with_writes(dispatcher, dispatcher.request_for(client, *queued.command, queued.request.argv()));
  });
}

constexpr Command kPauseCommands[] = {
    client_command("client|pause", at_least(3), pause, "milliseconds [WRITE | ALL]",
                   "Holds clients' commands for a time.", Flag::kAdmin),
    client_command("client|unpause", exactly(2), unpause, "", "Ends a pause.", Flag::kAdmin),
};

}  // namespace

Pause::Pause(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher)
    : clock_(scheduler), keyspace_(keyspace), dispatcher_(dispatcher), timer_(scheduler, net::Urgency::kUrgent) {
  enabled = false;
  registry.commands.add("connection", kPauseCommands, this);
  dispatcher.add_gate(GateOrder::kPause, *this);
}

void Pause::begin(Millis duration, bool reads_too) {
  if (!std::exchange(enabled, true)) ++keyspace_.write_pauses;
  reads_too_ |= reads_too;
  until_ = std::max(until_, clock_.now() + duration);
  timer_.at(until_, [this] { end(); });
}

void Pause::end() {
  if (!std::exchange(enabled, false)) return;
  --keyspace_.write_pauses;
  timer_.cancel();
  until_ = {};
  reads_too_ = false;
  dispatcher_.reconsider();
}

Verdict Pause::admit(const Request& request) {
  // Redoubt's own links must get through, or a pause would look like a failure.
  const bool exempt = request.client.kind != Client::Kind::kNormal || request.command.has(Flag::kHidden);
  return !exempt && (reads_too_ || waits_with_writes(dispatcher_, request)) ? Verdict::postpone() : Verdict::admit();
}

}  // namespace redoubt::server
