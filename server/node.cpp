#include "server/node.h"

#include <cstdio>

#include "common/config/command_line.h"
#include "common/os/system_threads.h"
#include "server/data/keyspace/allocator.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/replication/replication.h"
#include "server/engine/blocking.h"
#include "server/features/access/access.h"
#include "server/features/config/config_commands.h"
#include "server/features/inspect/command_command.h"
#include "server/features/inspect/hot_keys.h"
#include "server/features/inspect/latency.h"
#include "server/features/inspect/monitor.h"
#include "server/features/inspect/node_info.h"
#include "server/features/inspect/slow_log.h"
#include "server/features/keys/commands.h"
#include "server/features/memory/allocation_hooks.h"
#include "server/features/memory/compactor.h"
#include "server/features/memory/evictor.h"
#include "server/features/memory/expirer.h"
#include "server/features/memory/huge_pages.h"
#include "server/features/memory/memory_guard.h"
#include "server/features/memory/memory_report.h"
#include "server/features/pubsub/notifications.h"
#include "server/features/pubsub/outbox.h"
#include "server/features/pubsub/pubsub.h"
#include "server/features/scripting/scripting.h"
#include "server/features/search/fan_out.h"
#include "server/features/search/indexes.h"
#include "server/features/search/purges.h"
#include "server/features/session/client_commands.h"
#include "server/features/session/connection_commands.h"
#include "server/features/session/pause.h"
#include "server/features/session/tracking.h"
#include "server/features/session/transactions.h"
#include "server/features/types/bitmap/bitmap_commands.h"
#include "server/features/types/collection/collections.h"
#include "server/features/types/filter/support.h"
#include "server/features/types/hyperloglog/hyperloglog_commands.h"
#include "server/features/types/stream/streams.h"
#include "server/features/types/string/commands.h"
#include "server/features/types/vector_set/commands.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/membership/adoption_hold.h"
#include "server/fleet/membership/directory_lock.h"
#include "server/fleet/membership/handover.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/membership/view_record.h"
#include "server/fleet/settings/stored_settings.h"
#include "server/fleet/users/shared_users.h"
#include "server/fleet/users/user_exchange.h"
#include "server/net/client_limits.h"
#include "server/net/listeners.h"
#include "server/net/process.h"
#include "server/net/shutdown.h"
#include "server/net/tls_module.h"
#include "server/net/turns.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kSummary =
    R"(Redoubt's Redis-compatible storage node. It reads redis.conf, and RDB and AOF files.

Examples:
  redoubt-server --port 6379 --dir data --appendonly yes
      A node on its own.
  REDOUBT_FLEET_SECRET=... redoubt-server --port 7001 --dir data --managed yes
      A node for a group. It serves once `redoubt group create` or `redoubt node add` has named it.)";

// Modules start in this order.
void add_modules(Server& server, os::AsioLoop& loop) {
  Registry& registry = server.registry;
  // Freeing every key would only delay the restart.
  auto& shutdown = server.add<Shutdown>(registry, loop, server.dispatcher(), [] { std::_Exit(EXIT_SUCCESS); });
  server.add<Process>(registry, server.options, loop, shutdown);
  auto& turns = server.add<Turns>(registry, loop, server.databases(), server.dispatcher(), server.clients(),
                                  server.output_hold());
  auto& tls = server.add<Tls>(registry, server.options, loop);

  // Memory.
  server.add<Evictor>();
  auto& guard = server.add<MemoryGuard>();

  // Clients.
  auto& limits = server.add<ClientLimits>(registry, loop, server.ticker, server.clients(), guard);
  server.add<Listeners>(
      registry, loop, tls,
      ClientConnection::Services{loop, server.options, registry.commands, server.databases(), server.dispatcher(),
                                 server.clients(), server.output_hold(), turns, guard, limits});
  server.add<DirectoryLock>();
  server.add<Transactions>();
  server.add<PubSub>();
  server.add<Outbox>();
  server.add<Notifications>();
  server.add<Expirer>();
  server.add<MemoryReport>();
  server.add<Compactor>();
  server.add<HugePages>();
  server.add<NodeInfo>();
  server.add<Access>();
  server.add<SharedUsers>();
  server.add<Pause>();
  server.add<Tracking>();
  server.add<Monitor>();
  server.add<SlowLog>();
  server.add<Latency>();
  server.add<HotKeys>();
  add_connection_commands(server);
  add_client_commands(server);
  add_command_command(server);

  // Data types.
  add_key_commands(server);
  add_expiry_commands(server);
  add_database_commands(server);
  add_string_commands(server);
  add_collections(server);
  add_bitmap_commands(server);
  server.add<HyperLogLogs>();
  server.add<Streams>();
  add_vector_sets(server);
  server.add<Indexes>();
  server.add<IndexPurges>();
  add_bloom_commands(server);
  add_cuckoo_commands(server);

  // Scripting.
  server.add<Scripting>();

  // Persistence.
  server.add<Persistence>();

  // Replication and the fleet.
  server.add<Replication>();
  server.add<ViewRecord>();
  server.add<Membership>();
  server.add<UserExchange>();
  server.add<Handover>();
  server.add<AdoptionHold>();
  server.add<StoredSettings>();

  // Cluster mode.
  server.add<Cluster>();
  server.add<SearchFanOut>();

  // Last, once every setting is known.
  server.add<ConfigCommands>();
}

}  // namespace

int run_node(int argc, char** argv) {
  install_allocation_hooks();
  count_this_thread();
  os::LocalMachine local;
  Server server(local.machine);
  try {
    add_modules(server, local.loop);
    const config::Loaded loaded =
        config::load_command_line(server.settings(), argc, argv, {.name = "redoubt-server", .summary = kSummary});
    server.options.config_file = loaded.file;
    server.get<StoredSettings>().note_given(loaded.given);
    server.start();
    server.ticker.start();
    loaded.warn_of_ignored();
    server.get<Listeners>().announce();
    local.loop.run();  // The stored data loads in its first turn, and may be damaged.
  } catch (const StartupError& failure) {
    std::fprintf(stderr, "redoubt-server: %s\n", failure.what());
    std::_Exit(EXIT_FAILURE);  // Modules that did start may have threads running.
  }
  return EXIT_SUCCESS;
}

}  // namespace redoubt::server
