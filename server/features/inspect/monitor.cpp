#include "server/features/inspect/monitor.h"

#include "common/net/unix_address.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/registry.h"
#include "server/features/inspect/redaction.h"

namespace redoubt::server {
namespace {

std::string source_of(const Client& client) {
  if (client.origin == Origin::kScript) return "lua";
  return net::is_unix_socket(client.remote) ? "unix:" + client.remote.host : to_string(client.remote);
}

Status monitor(Call& call) {
  if (!call.may_block()) return error("ERR MONITOR isn't allowed for DENY BLOCKING client");
  if (call.client.monitoring) return {};
  call.owner<Monitor>().add(call.client);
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

Monitor::Monitor(Registry& registry, const Clock& clock, Clients& clients, Dispatcher& dispatcher,
                 const Redaction& redaction)
    : clock_(clock), dispatcher_(dispatcher), redaction_(redaction) {
  registry.commands.add("server", kMonitorCommands, this);
  // Scripts are shown as they start, ahead of their calls; everything else once it has run.
  dispatcher.starting.connect([this](const Request& request) {
    if (request.command.has(Flag::kSkipMonitor)) show(request.client, request.command, request.argv);
  });
  dispatcher.ran.connect([this](const Dispatcher::Ran& ran) {
    if (!ran.command.has(Flag::kSkipMonitor)) show(ran.client, ran.command, ran.argv);
  });
  clients.reset.connect([this](Client& client) {
    if (monitors_.erase(client.id) > 0) --dispatcher_.observers;
    client.monitoring = false;
  });
}

void Monitor::add(Client& client) {
  client.monitoring = true;
  monitors_.emplace(client.id, &client);
  ++dispatcher_.observers;
}

void Monitor::show(const Client& client, const Command& command, Argv argv) {
  // A command that was blocked was shown when it came.
  if (monitors_.empty() || command.has(Flag::kAdmin | Flag::kHidden) || (client.suspended() && !client.blocked_on_keys))
    return;
  const std::int64_t micros = clock_.unix_micros();
  std::string line =
      fmt::format("{}.{:06} [{} {}]", micros / 1'000'000, micros % 1'000'000, client.db, source_of(client));
  for (const std::string_view word : redaction_.apply(command, argv)) line += ' ' + quote(word);
  for (const auto& [id, watcher] : monitors_) watcher->push([&](resp::Writer& out) { out.simple(line); });
}

}  // namespace redoubt::server
