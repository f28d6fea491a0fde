#include "server/node.h"

#include <cstdio>

#include "common/config/command_line.h"
#include "common/os/system_threads.h"
#include "server/data/keyspace/allocator.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/persistence/dump_commands.h"
#include "server/durability/persistence/migrate_command.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/replication/replication.h"
#include "server/engine/server.h"
#include "server/features/access/access.h"
#include "server/features/config/config_commands.h"
#include "server/features/inspect/command_command.h"
#include "server/features/inspect/cpu_info.h"
#include "server/features/inspect/hot_keys.h"
#include "server/features/inspect/latency.h"
#include "server/features/inspect/monitor.h"
#include "server/features/inspect/node_info.h"
#include "server/features/inspect/redaction.h"
#include "server/features/inspect/slow_log.h"
#include "server/features/keys/commands.h"
#include "server/features/memory/allocation_hooks.h"
#include "server/features/memory/compactor.h"
#include "server/features/memory/evictor.h"
#include "server/features/memory/expirer.h"
#include "server/features/memory/huge_pages.h"
#include "server/features/memory/memory_guard.h"
#include "server/features/memory/memory_report.h"
#include "server/features/memory/process_memory.h"
#include "server/features/pubsub/notifications.h"
#include "server/features/pubsub/outbox.h"
#include "server/features/pubsub/pubsub.h"
#include "server/features/scripting/scripting.h"
#include "server/features/search/search.h"
#include "server/features/session/client_commands.h"
#include "server/features/session/connection_commands.h"
#include "server/features/session/pause.h"
#include "server/features/session/tracking.h"
#include "server/features/session/transactions.h"
#include "server/features/types/bitmap/bitmap_commands.h"
#include "server/features/types/bloom/commands.h"
#include "server/features/types/collection/limits.h"
#include "server/features/types/cuckoo/commands.h"
#include "server/features/types/geo/commands.h"
#include "server/features/types/hash/commands.h"
#include "server/features/types/hyperloglog/hyperloglog_commands.h"
#include "server/features/types/list/commands.h"
#include "server/features/types/set/commands.h"
#include "server/features/types/sort/commands.h"
#include "server/features/types/sorted_set/commands.h"
#include "server/features/types/stream/streams.h"
#include "server/features/types/string/commands.h"
#include "server/features/types/vector_set/commands.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/holder_disks.h"
#include "server/fleet/cluster/planner_commands.h"
#include "server/fleet/cluster/publish_relay.h"
#include "server/fleet/cluster/seal.h"
#include "server/fleet/membership/adoption_hold.h"
#include "server/fleet/membership/control_commands.h"
#include "server/fleet/membership/directory_lock.h"
#include "server/fleet/membership/handover.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/membership/status_report.h"
#include "server/fleet/membership/view_record.h"
#include "server/fleet/search/search_fan_out.h"
#include "server/fleet/settings/stored_settings.h"
#include "server/fleet/users/shared_users.h"
#include "server/fleet/users/user_exchange.h"
#include "server/fleet/users/user_record.h"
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
  auto& memory = server.add<ProcessMemory>();
  auto& evictor = server.add<Evictor>(registry, loop, server.ticker, memory, server.databases(), server.dispatcher());
  auto& guard = server.add<MemoryGuard>(registry, loop, server.ticker, server.options, memory, server.databases(),
                                        server.clients(), server.dispatcher(), evictor);
  server.add<ReplyGrowthHook>(guard);

  // Clients.
  auto& limits = server.add<ClientLimits>(registry, loop, server.ticker, server.clients(), guard);
  auto& listeners = server.add<Listeners>(
      registry, loop, tls,
      ClientConnection::Services{loop, server.options, registry.commands, server.databases(), server.dispatcher(),
                                 server.clients(), server.output_hold(), turns, guard, limits});
  auto& identity =
      server.add<IdentityFile>(server.machine.disk, server.machine.entropy, topology::RunId{server.options.run_id});
  server.add<DirectoryLock>(registry.settings, server.ticker, server.options, identity);
  auto& transactions = server.add<Transactions>(registry, server.databases(), server.dispatcher(), server.clients());
  auto& outbox =
      server.add<Outbox>(loop, server.keyspace(), server.dispatcher(), server.effects(), server.output_hold());
  auto& pubsub = server.add<PubSub>(registry, server.keyspace(), server.dispatcher(), server.clients(), outbox);
  server.add<Notifications>(registry, server.keyspace(), pubsub);
  auto& expirer = server.add<Expirer>(registry, loop, server.ticker, server.databases(), server.dispatcher());
  server.add<MemoryReport>(registry, server.ticker, memory, server.clients(), evictor);
  server.add<Compactor>(registry, loop, server.machine.threads, server.ticker, server.databases());
  server.add<HugePages>(registry, server.machine.threads, server.ticker);
  server.add<NodeInfo>(registry, loop, server.ticker, server.options, server.databases(), server.clients(),
                       server.dispatcher(), tls);
  add_cpu_info(registry.info);
  auto& access = server.add<Access>(registry, loop, server.machine.disk, server.options, server.dispatcher(),
                                    server.clients(), listeners, pubsub);
  auto& config_commands = server.add<ConfigCommands>(registry, access);
  add_connection_commands(registry, server.clients(), access);
  server.add<Pause>(registry, loop, server.keyspace(), server.dispatcher());
  auto& tracking = server.add<Tracking>(registry, server.keyspace(), server.dispatcher(), server.clients());
  server.add<ClientCommands>(registry, loop, server.clients(), access, pubsub, tracking, transactions);
  auto& redaction = server.add<Redaction>(registry.settings, UserRecord::is_encoded_in);
  server.add<Monitor>(registry, loop, server.clients(), server.dispatcher(), redaction);
  server.add<SlowLog>(registry, loop, server.dispatcher(), redaction);
  server.add<Latency>(registry, loop, server.dispatcher());
  server.add<HotKeys>(registry, loop, server.dispatcher());
  add_command_command(registry);

  // Data types.
  add_key_commands(registry.commands);
  add_expiry_commands(registry.commands);
  add_database_commands(registry.commands);
  add_string_commands(registry.commands);
  add_packing_settings(registry.settings);
  add_sets(registry);
  add_hashes(registry, expirer);
  add_lists(registry);
  add_sorted_sets(registry);
  add_geo_commands(registry.commands);
  add_sort_commands(registry.commands);
  add_bitmap_commands(registry.commands);
  server.add<HyperLogLogs>(registry);
  server.add<Streams>(registry, loop, server.dispatcher(), server.blocking);
  add_vector_sets(registry);
  auto& search = server.add<Search>(registry, loop, server.databases(), server.clients(), server.dispatcher());
  add_bloom_filters(registry, guard);
  add_cuckoo_filters(registry, guard);

  // Scripting.
  server.add<Scripting>(registry, loop, server.ticker, server.clients(), server.dispatcher(), turns, evictor);

  // Persistence.
  Disk& disk = server.machine.disk;
  net::Threads& threads = server.machine.threads;
  auto& live_data = server.add<LiveData>(loop, server.databases(), registry.definitions, registry.codecs);
  auto& saver = server.add<Saver>(registry, loop, disk, threads, server.ticker, server.keyspace(), server.dispatcher(),
                                  live_data);
  auto& set_aside = server.add<SetAside>(registry, loop, disk, threads, server.ticker, server.options);
  auto& append_log =
      server.add<AppendLog>(registry, loop, disk, threads, server.ticker, server.options, server.dispatcher(),
                            server.effects(), server.output_hold(), live_data, saver, set_aside);
  auto& persistence = server.add<Persistence>(registry, loop, disk, threads, server.databases(), server.dispatcher(),
                                              server.clients(), shutdown, live_data, saver, set_aside, append_log);
  add_dump_commands(registry, live_data);
  server.add<MigrateCommand>(registry, loop, tls, live_data);

  // Replication and the fleet.
  server.add<Replication>(registry, loop, disk, threads, server.machine.entropy, server.ticker, server.databases(),
                          server.dispatcher(), server.effects(), server.clients(), server.output_hold(), tls, shutdown,
                          evictor, persistence);
  auto& links = server.add<FleetLinks>(registry, loop, server.machine.threads, server.options, tls,
                                       server.get<Listeners>(), identity);
  auto& view_record =
      server.add<ViewRecord>(registry, server.machine.disk, server.machine.threads, server.ticker, shutdown);
  auto& adoption = server.add<AdoptionHold>(registry, loop, server.dispatcher(), server.get<Persistence>());
  auto& membership = server.add<Membership>(registry, loop, server.keyspace(), server.dispatcher(), server.clients(),
                                            server.output_hold(), outbox, server.get<Persistence>(),
                                            server.get<Replication>(), identity, links, view_record, adoption);
  server.add<ControlCommands>(server.databases(), server.dispatcher(), server.clients(), server.output_hold(),
                              links.heartbeat(), membership);
  server.add<StatusReport>(registry, loop, server.ticker, tls, evictor, server.get<Persistence>(),
                           server.get<SetAside>(), server.get<Replication>(), links.heartbeat(), view_record,
                           membership);
  server.add<Handover>(loop, shutdown, server.get<Replication>(), links.heartbeat(), membership);
  auto& shared_users = server.add<SharedUsers>(registry, loop, server.machine.disk, server.ticker, server.options,
                                               server.keyspace(), access, server.get<Replication>());
  server.add<UserExchange>(registry, loop, server.dispatcher(), server.effects(), server.get<Replication>().feeds(),
                           membership, shared_users);
  server.add<StoredSettings>(registry, loop, server.machine.disk, server.ticker, config_commands,
                             server.get<AppendLog>(), server.get<Replication>());
  adoption.prepare_to_join = [&shared_users] { return shared_users.become_newcomer(); };
  membership.listed.connect([&stored = server.get<StoredSettings>()](const auto& view) { stored.follow(view); });

  // Cluster mode.
  auto& holder_disks =
      server.add<HolderDisks>(registry, loop, server.machine.disk, server.ticker, server.options,
                              server.get<AppendLog>(), server.get<Saver>(), server.get<Replication>(), membership);
  auto& relay = server.add<PublishRelay>(loop, pubsub, outbox, membership, shared_users);
  auto& seal = server.add<Seal>(loop, server.databases(), server.dispatcher(), membership);
  auto& cluster =
      server.add<Cluster>(registry, server.ticker, server.options, server.get<Replication>(), relay,
                          MoveServices{loop, server.machine.threads, registry.definitions, server.databases(),
                                       server.dispatcher(), server.effects(), server.clients(), evictor, guard,
                                       server.get<Persistence>(), membership, holder_disks});
  server.add<PlannerCommands>(registry, loop, evictor, server.get<Persistence>(), seal, cluster);
  server.add<SearchFanOut>(loop, server.clients(), server.dispatcher(), search, membership, cluster);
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
