#include "server/node.h"

#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/os/system_threads.h"
#include "server/data/keyspace/allocator.h"
#include "server/durability/persistence/append_log.h"
#include "server/durability/persistence/dump_commands.h"
#include "server/durability/persistence/migrate_command.h"
#include "server/durability/persistence/persistence.h"
#include "server/durability/persistence/saver.h"
#include "server/durability/persistence/set_aside.h"
#include "server/durability/replication/replication.h"
#include "server/engine/blocking.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/effects.h"
#include "server/engine/node_facts.h"
#include "server/engine/output_hold.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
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
#include "server/fleet/backup/backup_links.h"
#include "server/fleet/backup/flush_reports.h"
#include "server/fleet/backup/replay.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/holder_disks.h"
#include "server/fleet/cluster/planner_commands.h"
#include "server/fleet/cluster/publish_relay.h"
#include "server/fleet/cluster/seal.h"
#include "server/fleet/membership/adoption_hold.h"
#include "server/fleet/membership/control_commands.h"
#include "server/fleet/membership/data_discard.h"
#include "server/fleet/membership/directory_lock.h"
#include "server/fleet/membership/handover.h"
#include "server/fleet/membership/membership.h"
#include "server/fleet/membership/own_site.h"
#include "server/fleet/membership/standby_orders.h"
#include "server/fleet/membership/status_report.h"
#include "server/fleet/membership/view_record.h"
#include "server/fleet/proxies/proxy_links.h"
#include "server/fleet/proxies/sessions.h"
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
#include "server/net/unix_socket.h"

namespace redoubt::server {
namespace {

constexpr std::string_view kSummary =
    R"(Redoubt's Redis-compatible storage node. It reads redis.conf, and RDB and AOF files.

Examples:
  redoubt-server --port 6379 --dir data --appendonly yes
      A node on its own.
  REDOUBT_FLEET_SECRET=... redoubt-server --port 7001 --dir data --managed yes
      A node for a group. It serves once `redoubt group create` or `redoubt node add` has named it.
  REDOUBT_FLEET_SECRET=... redoubt-server --port 7001 --dir data --managed yes --sentinels 127.0.0.1:26379
      A spare, which announces itself and waits to be placed.)";

}  // namespace

// Each module is given those above it that it needs. The order of modules is also that of their INFO fields, of their
// steps in a tick, and of their gates within one GateOrder.
struct Node::Modules {
  Modules(const net::Machine& machine, MemoryGauge& gauge, std::function<void()> exit);

  net::EventLoop& loop;
  net::Threads& threads;
  Disk& disk;
  Entropy& entropy;
  MemoryGauge& memory;
  std::function<void()> end_process;

  // The engine.
  Registry registry;
  NodeFacts facts{registry.settings, entropy.hex(topology::kIdDigits)};
  KeyspaceContext keyspace;
  Ticker ticker{registry, loop, keyspace};
  Databases databases{keyspace};
  Effects effects{registry.commands};
  Clients clients{registry, loop};
  OutputHold output_hold{loop, effects, clients};
  Dispatcher dispatcher{registry, loop, facts, databases, effects, clients, output_hold};
  Blocking blocking{registry, databases, dispatcher};

  // Memory.
  Evictor evictor{registry, loop, ticker, memory, databases, dispatcher};
  MemoryGuard guard{registry, loop, ticker, facts, memory, databases, clients, dispatcher, evictor};
  Expirer expirer{registry, loop, ticker, databases, dispatcher};
  MemoryReport memory_report{registry, ticker, memory, clients, evictor};

  // The network.
  Shutdown shutdown{registry, loop, dispatcher, end_process};
  Turns turns{registry, loop, databases, dispatcher, clients, output_hold};
  Tls tls{registry, facts, loop};
  ClientLimits limits{registry, loop, ticker, clients, guard};
  Listeners listeners{
      registry,
      loop,
      tls,
      {loop, facts, registry.commands, databases, dispatcher, clients, output_hold, turns, guard, limits}};

  // Features.
  Transactions transactions{registry, databases, dispatcher, clients};
  Outbox outbox{loop, keyspace, dispatcher, effects, output_hold};
  PubSub pubsub{registry, keyspace, dispatcher, clients, outbox};
  Notifications notifications{registry, keyspace, pubsub};
  NodeInfo node_info{registry, loop, ticker, facts, databases, clients, dispatcher, tls};
  Access access{registry, loop, disk, facts, dispatcher, clients, listeners, pubsub};
  ConfigCommands config_commands{registry, access};
  Pause pause{registry, loop, keyspace, dispatcher};
  Tracking tracking{registry, keyspace, dispatcher, clients};
  ClientCommands client_commands{registry, loop, dispatcher, clients, access, pubsub, tracking, transactions};
  Redaction redaction{registry.settings, UserRecord::is_encoded_in};
  Monitor monitor{registry, loop, clients, dispatcher, redaction};
  SlowLog slow_log{registry, loop, dispatcher, redaction};
  Latency latency{registry, loop, dispatcher};
  HotKeys hot_keys{registry, loop, dispatcher};
  HyperLogLogs hyperloglogs{registry};
  Streams streams{registry, loop, dispatcher, blocking};
  Search search{registry, loop, databases, clients, dispatcher};
  Scripting scripting{registry, loop, ticker, clients, dispatcher, turns, evictor};

  // Durability.
  LiveData live_data{loop, databases, registry.definitions, registry.codecs};
  Saver saver{registry, loop, disk, threads, ticker, keyspace, dispatcher, live_data};
  SetAside set_aside{registry, loop, disk, threads, ticker, facts};
  AppendLog append_log{registry,   loop,    disk,        threads,   ticker, facts,
                       dispatcher, effects, output_hold, live_data, saver,  set_aside};
  Persistence persistence{registry, loop,     disk,      threads, databases, dispatcher,
                          clients,  shutdown, live_data, saver,   set_aside, append_log};
  MigrateCommand migrate{registry, loop, tls, live_data};
  Replication replication{registry, loop,    disk,        threads, entropy,  ticker,  databases,  dispatcher,
                          effects,  clients, output_hold, tls,     shutdown, evictor, persistence};

  // The fleet.
  IdentityFile identity{disk, entropy, topology::RunId{facts.run_id}};
  FleetLinks links{registry, loop, threads, facts, tls, listeners, identity, append_log.disk_calls()};
  ViewRecord view_record{registry, disk, threads, ticker, shutdown};
  AdoptionHold adoption{registry, loop, dispatcher, persistence};
  Membership membership{registry, loop,        keyspace,    dispatcher, effects, clients,     output_hold,
                        outbox,   persistence, replication, identity,   links,   view_record, adoption};
  ControlCommands control_commands{databases, dispatcher, clients, output_hold, links.heartbeat(), membership};
  DataDiscard discard{persistence, replication, view_record, membership};
  OwnSite site{registry, disk, threads, facts, memory, tls, listeners, replication, links.heartbeat()};
  StatusReport status{registry,          loop,        ticker, tls,       evictor, persistence, set_aside, replication,
                      links.heartbeat(), view_record, site,   membership};
  StandbyOrders standby_orders{registry, loop, membership};
  Handover handover{loop, shutdown, replication, links.heartbeat(), membership};
  SharedUsers shared_users{registry, loop, disk, ticker, facts, keyspace, access, replication};
  UserExchange user_exchange{registry, loop, dispatcher, effects, replication.feeds(), membership, shared_users};
  StoredSettings stored_settings{registry, loop, disk, ticker, config_commands, append_log, replication};

  // Cluster mode.
  HolderDisks holder_disks{registry, loop, disk, ticker, facts, append_log, saver, replication, membership};
  PublishRelay relay{loop, pubsub, outbox, membership, shared_users};
  Seal seal{loop, databases, dispatcher, membership};
  Cluster cluster{registry,
                  ticker,
                  facts,
                  replication,
                  relay,
                  MoveServices{loop, threads, registry.definitions, databases, dispatcher, effects, clients, evictor,
                               guard, persistence, membership, holder_disks}};
  PlannerCommands planner_commands{registry, loop, evictor, persistence, seal, cluster};
  SearchFanOut search_fan_out{loop, clients, dispatcher, search, membership, cluster};

  // Backups.
  BackupLinks backup_links{registry,     {loop, threads, guard, replication, membership},
                           databases,    dispatcher,
                           effects,      listeners,
                           shared_users, cluster};
  FlushReports flush_reports{loop, keyspace, dispatcher, replication.stream(), links.heartbeat(), membership};

  // Proxies.
  Sessions sessions{registry, loop, ticker, keyspace, dispatcher, effects, membership};
  ProxyLinks proxy_links{
      registry,  loop,       ticker,
      listeners, membership, {facts, databases, dispatcher, clients, access, replication.stream(), cluster, sessions}};
};

Node::Modules::Modules(const net::Machine& machine, MemoryGauge& gauge, std::function<void()> exit)
    : loop(machine.loop),
      threads(machine.threads),
      disk(machine.disk),
      entropy(machine.entropy),
      memory(gauge),
      end_process(std::move(exit)) {
  // Commands with no state of their own.
  add_connection_commands(registry, clients, access);
  add_command_command(registry);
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
  add_vector_sets(registry);
  add_bloom_filters(registry, guard);
  add_cuckoo_filters(registry, guard);
  add_dump_commands(registry, live_data);

  adoption.prepare_to_join = [this] { return shared_users.become_newcomer(); };
  adoption.discard = std::bind_front(&DataDiscard::run, &discard);
  membership.listed.connect([this](const topology::NodeView& view) { stored_settings.follow(view); });
}

Node::Node(const net::Machine& machine, MemoryGauge& memory, std::function<void()> end_process)
    : modules_(*new Modules(machine, memory, std::move(end_process))),
      registry(modules_.registry),
      facts(modules_.facts),
      databases(modules_.databases),
      clients(modules_.clients),
      shutdown(modules_.shutdown),
      persistence(modules_.persistence),
      replication(modules_.replication),
      membership(modules_.membership),
      status(modules_.status),
      sessions(modules_.sessions) {}

void Node::listen(const config::Loaded& settings) {
  facts.config_file = settings.file;
  modules_.stored_settings.note_given(settings.given);
  databases.create(static_cast<int>(facts.databases));
  modules_.tls.start();
  modules_.evictor.start();
  modules_.guard.start();
  modules_.listeners.start();
}

void Node::start() {
  modules_.memory_report.start();
  modules_.access.start();
  modules_.slow_log.start();
  modules_.set_aside.start();
  modules_.persistence.start();
  modules_.replication.start();
  modules_.links.start();
  modules_.view_record.start();
  modules_.membership.start();
  if (replication.managed() && modules_.listeners.hosts().empty())
    throw StartupError("port and tls-port cannot both be 0 on a managed node");
  modules_.discard.start();
  modules_.site.start();
  modules_.status.start();
  modules_.site.start_announcing();
  modules_.user_exchange.start();
  modules_.stored_settings.start();
  modules_.search_fan_out.start();
  modules_.ticker.start();
}

Status Node::replay(std::string_view database_count) {
  const std::int64_t count = parse_integer(database_count).value_or(0);
  if (count < 1 || count > INT32_MAX) return error("{} needs the number of databases", backup::kReplayFlag);
  databases.create(static_cast<int>(count));
  return server::replay(registry, databases, modules_.dispatcher, clients, rdb::descriptor_source(STDIN_FILENO),
                        [](std::string_view bytes) { return write_all(STDOUT_FILENO, bytes); });
}

int run_node(int argc, char** argv) {
  install_allocation_hooks();
  count_this_thread();
  os::LocalMachine local;
  ProcessMemory memory;
  Node node(local.machine, memory, [] { std::_Exit(EXIT_SUCCESS); });
  if (argc == 3 && argv[1] == backup::kReplayFlag) {
    log::set_level(log::Level::kOff);
    // If the machine runs out of memory, this is the process to end, and not a node beside it.
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    const Status replayed = node.replay(argv[2]);
    if (!replayed) std::fputs(replayed.error().message.c_str(), stderr);
    std::_Exit(replayed ? EXIT_SUCCESS : EXIT_FAILURE);
  }

  // What belongs to the process, and so is no part of a simulated node.
  Node::Modules& modules = node.modules_;
  Process process(node.registry, node.facts, local.loop, node.shutdown);
  UnixSocket unix_socket(node.registry, local.loop, modules.listeners, node.shutdown);
  DirectoryLock lock(node.registry.settings, modules.ticker, node.facts, modules.identity);
  ReplyGrowthHook growth_hook(modules.guard);
  Compactor compactor(node.registry, local.loop, local.threads, modules.ticker, node.databases);
  HugePages huge_pages(node.registry, local.threads, modules.ticker);
  add_cpu_info(node.registry.info);
  try {
    const config::Loaded loaded =
        config::load_command_line(node.registry.settings, argc, argv, {.name = "redoubt-server", .summary = kSummary});
    process.start();
    modules.listeners.needs_port = !unix_socket.is_wanted();
    node.listen(loaded);
    lock.start();
    unix_socket.start();
    huge_pages.start();
    node.start();
    loaded.warn_of_ignored();
    modules.listeners.announce();
    local.loop.run();
  } catch (const StartupError& failure) {
    std::fprintf(stderr, "redoubt-server: %s\n", failure.what());
  }
  std::_Exit(EXIT_FAILURE);  // Modules that did start may have threads running.
}

}  // namespace redoubt::server
