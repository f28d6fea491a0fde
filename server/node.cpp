#include "server/node.h"

#include <cstdio>

#include "common/config/command_line.h"
#include "common/net/event_loop.h"
#include "server/access/access.h"
#include "server/access/shared_users.h"
#include "server/access/user_exchange.h"
#include "server/blocking/blocking.h"
#include "server/cluster/cluster.h"
#include "server/config/config_commands.h"
#include "server/config/stored_settings.h"
#include "server/core/listeners.h"
#include "server/core/process.h"
#include "server/core/shutdown.h"
#include "server/core/tls_module.h"
#include "server/core/turns.h"
#include "server/fleet/adoption_hold.h"
#include "server/fleet/directory_lock.h"
#include "server/fleet/handover.h"
#include "server/fleet/membership.h"
#include "server/fleet/view_record.h"
#include "server/generic/commands.h"
#include "server/inspect/command_command.h"
#include "server/inspect/hot_keys.h"
#include "server/inspect/latency.h"
#include "server/inspect/monitor.h"
#include "server/inspect/node_info.h"
#include "server/inspect/slow_log.h"
#include "server/memory/allocation_hooks.h"
#include "server/memory/compactor.h"
#include "server/memory/evictor.h"
#include "server/memory/expirer.h"
#include "server/memory/huge_pages.h"
#include "server/memory/memory_guard.h"
#include "server/memory/memory_report.h"
#include "server/persistence/persistence.h"
#include "server/pubsub/notifications.h"
#include "server/pubsub/outbox.h"
#include "server/pubsub/pubsub.h"
#include "server/replication/replication.h"
#include "server/scripting/scripting.h"
#include "server/search/fan_out.h"
#include "server/search/indexes.h"
#include "server/search/purges.h"
#include "server/session/client_commands.h"
#include "server/session/connection_commands.h"
#include "server/session/pause.h"
#include "server/session/tracking.h"
#include "server/session/transactions.h"
#include "server/types/bitmap/bitmap_commands.h"
#include "server/types/collection/collections.h"
#include "server/types/filter/support.h"
#include "server/types/hyperloglog/hyperloglog_commands.h"
#include "server/types/stream/streams.h"
#include "server/types/string/commands.h"
#include "server/types/vector_set/commands.h"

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
void add_modules(Server& server) {
  server.add<Process>();
  server.add<Shutdown>();
  server.add<Turns>();
  server.add<Tls>();
  server.add<Listeners>();
  server.add<DirectoryLock>();
  server.add<Blocking>();
  server.add<Transactions>();
  server.add<PubSub>();
  server.add<Outbox>();
  server.add<Notifications>();
  server.add<Expirer>();
  server.add<Evictor>();
  server.add<MemoryGuard>();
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
  server.get<Scripting>().store_in(server.add<Persistence>());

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
  Server server;
  try {
    add_modules(server);
    const config::Loaded loaded =
        config::load_command_line(server.settings(), argc, argv, {.name = "redoubt-server", .summary = kSummary});
    server.options.config_file = loaded.file;
    server.get<StoredSettings>().note_given(loaded.given);
    server.start();
    loaded.warn_of_ignored();
    server.get<Listeners>().announce();
    server.loop().run();  // The stored data loads in its first turn, and may be damaged.
  } catch (const StartupError& failure) {
    std::fprintf(stderr, "redoubt-server: %s\n", failure.what());
    std::_Exit(EXIT_FAILURE);  // Modules that did start may have threads running.
  }
  return EXIT_SUCCESS;
}

}  // namespace redoubt::server
