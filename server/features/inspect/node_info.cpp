#include "server/features/inspect/node_info.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/version.h"
#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/client_link.h"
#include "server/engine/clients.h"
#include "server/engine/command_table.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/net/tls_module.h"

namespace redoubt::server {
namespace {

Status info_command(Call& call) {
  call.reply.verbatim(call.owner<NodeInfo>().sections().render(call.args.rest()));
  return {};
}

Status time(Call& call) {
  const std::int64_t micros = call.owner<NodeInfo>().clock().unix_micros();
  call.reply.bulks({IntegerText(micros / 1'000'000), IntegerText(micros % 1'000'000)});
  return {};
}

constexpr Command kNodeInfoCommands[] = {
    {.name = "info",
     .arity = at_least(1),
     .flags = Flag::kLoading | Flag::kStale,
     .acl = Acl::kDangerous,
     .handler = info_command,
     .syntax = "[section [section ...]]",
     .summary = "Reports the node's state and counters."},
    {.name = "time",
     .arity = exactly(1),
     .flags = Flag::kLoading | Flag::kStale | Flag::kFast,
     .handler = time,
     .summary = "Tells the node's time, in seconds and microseconds."},
};

void write_clients(const Clients& clients, InfoWriter& info) {
  std::size_t blocked = 0;
  std::size_t tracking = 0;
  std::size_t subscribed = 0;
  clients.for_each([&](const Client& client) {
    blocked += client.suspended() || (client.connected() && client.link()->postponed()) ? 1 : 0;
    tracking += client.tracking ? 1 : 0;
    subscribed += client.subscriptions > 0 ? 1 : 0;
  });
  info.field("connected_clients", clients.connected());
  info.field("blocked_clients", blocked);
  info.field("tracking_clients", tracking);
  info.field("pubsub_clients", subscribed);
}

void write_commands(const CommandTable& commands, InfoWriter& info) {
  for (const CommandTable::Entry& entry : commands.entries()) {
    const CommandStats& stats = entry.stats;
    if (stats.calls + stats.rejected + stats.failed == 0) continue;
    const double micros_each =
        static_cast<double>(stats.nanos) / 1000 / static_cast<double>(std::max<std::uint64_t>(1, stats.calls));
    info.field(fmt::format("cmdstat_{}", entry.command.name),
               fmt::format("calls={},usec={},usec_per_call={:.2f},rejected_calls={},failed_calls={}", stats.calls,
                           stats.nanos / 1000, micros_each, stats.rejected, stats.failed));
  }
}

// An estimate from a few keys, as in Redis.
std::int64_t average_ttl(const KeyTable& table, UnixMillis now) {
  constexpr int kSamples = 16;
  if (table.volatile_size() == 0) return 0;
  std::int64_t average = 0;
  for (int i = 0; i < kSamples; ++i) {
    average += (std::max(*table.random_volatile(sampler())->expiry(), now) - now).count() / kSamples;
  }
  return average;
}

void write_keyspace(Databases& databases, UnixMillis now, InfoWriter& info) {
  for (int index = 0; index < databases.count(); ++index) {
    const std::size_t keys = databases.visible_keys(index);
    if (keys == 0) continue;
    const KeyTable& table = databases[index].table();
    info.field(fmt::format("db{}", index), fmt::format("keys={},expires={},avg_ttl={}", keys,
                                                       std::min(keys, table.volatile_size()), average_ttl(table, now)));
  }
}

}  // namespace

NodeInfo::NodeInfo(Registry& registry, const Clock& clock, Ticker& ticker, const NodeFacts& facts, Databases& databases,
                   const Clients& clients, const Dispatcher& dispatcher, const Tls& tls)
    : sections_(registry.info),
      clock_(clock),
      ticker_(ticker),
      facts_(facts),
      keyspace_(databases.context()),
      clients_(clients),
      dispatcher_(dispatcher),
      tls_(tls) {
  registry.commands.add("server", kNodeInfoCommands, this);
  recent_.fill(totals());
  ticker.tick.connect([this] { recent_[std::exchange(next_, (next_ + 1) % recent_.size())] = totals(); });
  registry.reset_stats.connect([this] { recent_.fill({.at = clock_.now()}); });

  Info& sections = registry.info;
  sections.add("Server", [this](InfoWriter& info) { write_server(info); });
  sections.add("Clients", [this](InfoWriter& info) { write_clients(clients_, info); });
  sections.add("Stats", [this](InfoWriter& info) { write_stats(info); });
  sections.add("Commandstats", [&commands = registry.commands](InfoWriter& info) { write_commands(commands, info); });
  sections.add("Errorstats", [this](InfoWriter& info) {
    for (auto [code, count] : dispatcher_.stats.errors_by_code) {
      std::string name = "errorstat_" + code;
      std::ranges::replace(name, ':', '_');
      info.field(name, fmt::format("count={}", count));
    }
  });
  sections.add("Keyspace", [this, &databases](InfoWriter& info) { write_keyspace(databases, clock_.wall(), info); });
}

NodeInfo::Totals NodeInfo::totals() const {
  const Clients::Stats& traffic = clients_.stats;
  return {clock_.now(), dispatcher_.stats.commands, traffic.bytes_in, traffic.bytes_out};
}

void NodeInfo::write_server(InfoWriter& info) const {
  utsname system{};
  ::uname(&system);
  info.field("redis_version", kRedisVersion);
  info.field("redoubt_version", version());
  info.field("server_name", "redoubt");
  info.field("redis_mode", facts_.says_cluster && dispatcher_.shows_cluster() ? "cluster" : "standalone");
  info.field("os", fmt::format("{} {} {}", system.sysname, system.release, system.machine));
  info.field("arch_bits", 8 * sizeof(void*));
  info.field("process_id", ::getpid());
  info.field("run_id", facts_.run_id);
  info.field("tcp_port", tls_.port(/*secure=*/false));
  info.field("server_time_usec", clock_.unix_micros());
  info.field("uptime_in_seconds", ticker_.uptime().count());
  info.field("uptime_in_days", std::chrono::floor<std::chrono::days>(ticker_.uptime()).count());
  info.field("hz", ticker_.hz());
  info.field("configured_hz", ticker_.hz());
  info.field("config_file", facts_.config_file);
  info.field("availability_zone", facts_.zone);
}

void NodeInfo::write_stats(InfoWriter& info) const {
  const Totals now = totals();
  const Totals& before = recent_[next_];
  const double seconds = std::chrono::duration<double>(std::max<Micros>(now.at - before.at, Millis(100))).count();
  const auto rate = [&](std::uint64_t Totals::* total) {
    return static_cast<double>(now.*total - before.*total) / seconds;
  };
  const Clients::Stats& clients = clients_.stats;
  const KeyspaceContext::Stats& keys = keyspace_.stats;
  info.field("total_connections_received", clients.accepted);
  info.field("total_commands_processed", now.commands);
  info.field("instantaneous_ops_per_sec", static_cast<std::uint64_t>(rate(&Totals::commands)));
  info.field("total_net_input_bytes", now.bytes_in);
  info.field("total_net_output_bytes", now.bytes_out);
  info.field("instantaneous_input_kbps", fmt::format("{:.2f}", rate(&Totals::bytes_in) / 1024));
  info.field("instantaneous_output_kbps", fmt::format("{:.2f}", rate(&Totals::bytes_out) / 1024));
  info.field("rejected_connections", clients.rejected);
  info.field("expired_keys", keys.expired_keys);
  info.field("expired_subkeys", keys.expired_fields);
  info.field("evicted_keys", keys.evicted_keys);
  info.field("evicted_clients", clients.evicted);
  info.field("keyspace_hits", keys.hits);
  info.field("keyspace_misses", keys.misses);
  info.field("total_error_replies", dispatcher_.stats.error_replies);
  info.field("total_writes_processed", clients.writes);
  info.field("client_query_buffer_limit_disconnections", clients.query_limit_closes);
  info.field("client_output_buffer_limit_disconnections", clients.output_limit_closes);
}

}  // namespace redoubt::server
