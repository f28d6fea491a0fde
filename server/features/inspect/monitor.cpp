#include "server/features/inspect/monitor.h"

#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/features/inspect/redaction.h"

namespace redoubt::server {
namespace {

Status monitor(Call& call) {
  if (!call.may_block()) return error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  if (call.client.monitoring) return {};
  call.server.get<Monitor>().add(call.client);
  call.reply.ok();
  return {};
}

constexpr Command kMonitorCommands[] = {
    {.name = "monitor",
     .arity = exactly(1),
     .flags = Flag::kAdmin | Flag::kNoScript | Flag::kLoading | Flag::kStale,
     .handler = monitor,
     .summary = "Shows every command that the node runs."},
};

}  // namespace

Monitor::Monitor(Server& server) : server_(server) {
  server.add_commands("server", kMonitorCommands);
  // Scripts are shown as they start, ahead of their calls; everything else once it has run.
  server.dispatcher().starting.connect([this](const Request& request) {
    if (request.command.has(Flag::kSkipMonitor)) show(request.client, request.command, request.argv);
  });
  server.dispatcher().ran.connect([this](const Dispatcher::Ran& ran) {
    if (!ran.command.has(Flag::kSkipMonitor)) show(ran.client, ran.command, ran.argv);
  });
  server.clients().reset.connect([this](Client& client) {
    if (monitors_.erase(&client) > 0) --server_.dispatcher().observers;
    client.monitoring = false;
  });
}

void Monitor::add(Client& client) {
  client.monitoring = true;
  monitors_.insert(&client);
  ++server_.dispatcher().observers;
}

void Monitor::show(const Client& client, const Command& command, Argv argv) {
  // A command that was blocked was shown when it came.
  if (monitors_.empty() || command.has(Flag::kAdmin | Flag::kHidden) || (client.suspended() && !client.blocked_on_keys))
    return;
  const std::int64_t micros = unix_micros_now();
  std::string line = fmt::format("{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000, client.db,
                                 client.origin == Origin::kScript ? "lua" : to_string(client.remote));
  for (const std::string_view word : redacted(server_, command, argv)) line += ' ' + quote(word);
  for (Client* watcher : monitors_) watcher->push([&](resp::Writer& out) { out.simple(line); });
}

}  // namespace redoubt::server
