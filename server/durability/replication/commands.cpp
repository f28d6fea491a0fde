#include "common/topology/draft.h"
#include "server/data/codecs/own_object.h"
#include "server/durability/persistence/storage.h"
#include "server/durability/replication/manual_failover.h"
#include "server/durability/replication/replica_waits.h"
#include "server/durability/replication/replication.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kLongestHost = 255;

Status check_takes_orders(Call& call) {
  if (call.client.origin == Origin::kStream) return error("ERR Command is not valid when client is a replica.");
  if (!call.owner<Replication>().managed()) return {};
  return error("ERR {} is not allowed on a managed node: its sentinels decide its role", to_upper(call.command.name));
}

Status replicaof(Call& call) {
  Replication& replication = call.owner<Replication>();
  TRY(check_takes_orders(call));
  if (replication.manual_failover().active()) return error("ERR REPLICAOF not allowed while failing over.");
  const auto primary = parse_primary(call.argv[1], call.argv[2]);
  if (!primary) return error("ERR {}", primary.error().message);
  if (!*primary) {
    if (!replication.is_primary()) replication.lead();
  } else if (replication.link() != nullptr && replication.link()->target().address == **primary) {
    call.reply.simple("OK Already connected to specified master");
    return {};
  } else {
    replication.follow({.address = **primary});
  }
  call.reply.ok();
  return {};
}

Status read_copy_filter(std::string_view filter, ReplicaRequest& request) {
  const std::optional<std::vector<std::string>> words = split_words(filter);
  if (!words) return error("ERR Missing rdb-filter-only values");
  for (const std::string& word : *words) {
    if (!equals_ignore_case(word, "functions")) return error("ERR Unsupported rdb-filter-only option: {}", word);
  }
  request.wants_keys = false;
  request.wants_functions = !words->empty();
  return {};
}

Status replconf(Call& call) {
  if (call.argv.size() % 2 == 0) return syntax_error();
  if (!call.client.connected()) return error("ERR REPLCONF needs a connection");
  ReplicaRequest& request = call.owner<Replication>().request_of(call.client);
  for (Args& args = call.args; !args.done();) {
    if (args.accept("listening-port")) {
      request.address.port = static_cast<std::uint16_t>(TRY(args.integer_in(0, UINT16_MAX)));
    } else if (args.accept("ip-address")) {
      const std::string_view host = args.next();
      // It is shown in INFO, between commas.
      const bool is_plain = host == escape_controls(host) && host.find_first_of(",= ") == std::string_view::npos;
      if (host.size() > kLongestHost || !is_plain)
        return error("ERR REPLCONF ip-address is not a host name or address");
      request.address.host = host;
    } else if (args.accept("standby")) {
      const std::string_view group = args.next();
      if (!topology::check_name(group)) return error("ERR REPLCONF standby is not the name of a group");
      request.standby = group;
    } else if (args.accept("capa")) {
      const std::string_view capability = args.next();
      request.takes_diskless |= equals_ignore_case(capability, "eof");
      request.takes_new_id |= equals_ignore_case(capability, "psync2");
      request.is_redoubt |= equals_ignore_case(capability, "redoubt");
    } else if (args.accept("rdb-only")) {
      request.copy_only = TRY(args.integer_in(0, 1)) == 1;
    } else if (args.accept("rdb-filter-only")) {
      TRY(read_copy_filter(args.next(), request));
    } else if (args.accept("ack") || args.accept("getack")) {
      return {};  // These mean something only on a replication link, and are never answered.
    } else {
      return error("ERR Unrecognized REPLCONF option: {}", args.peek());
    }
  }
  call.reply.ok();
  return {};
}

// It is small, so it needs no fork. No stream follows, since that would not apply to a copy without the keys.
Status send_keyless_copy(Call& call, const ReplicaRequest& request) {
  Replication& replication = call.owner<Replication>();
  std::string copy;
  const Status written = replication.storage().write_keyless_snapshot(request.wants_functions, [&](auto bytes) {
    copy += bytes;
    return Status();
  });
  if (!written) return error("ERR {}", written.error().message);
  const ReplicationStream& stream = replication.stream();
  if (!request.old_sync) call.reply.simple(fmt::format("FULLRESYNC {} {}", stream.history().id, number(stream.end())));
  call.client.output().append(fmt::format("${}\r\n{}", copy.size(), copy));
  call.client.close_after_reply();
  return {};
}

Status become_replica(Call& call, ReplicaRequest request) {
  Replication& replication = call.owner<Replication>();
  if (replication.manual_failover().active()) return error("NOMASTERLINK Can't SYNC while failing over");
  if (!replication.can_feed()) return error("NOMASTERLINK Can't SYNC while not connected with my master");
  if (!call.client.connected()) return error("ERR {} needs a connection", to_upper(call.command.name));
  if (!request.wants_keys) return send_keyless_copy(call, request);
  if (request.is_stock_replica()) {
    if (const auto reason = why_not_for_stock(call.databases())) return error("ERR {}", *reason);
  }
  call.client.hand_over([&replication, request, user = call.client.user,
                         name = call.client.name](std::unique_ptr<net::Connection> connection) {
    if (!replication.can_feed()) return;
    Client& listed = replication.feeds().add(std::move(connection), request).client;
    listed.user = user;
    listed.name = name;
  });
  return {};
}

Status sync(Call& call) {
  ReplicaRequest request = call.owner<Replication>().request_of(call.client);
  request.old_sync = true;
  return become_replica(call, std::move(request));
}

Status psync(Call& call) {
  Replication& replication = call.owner<Replication>();
  ReplicaRequest request = replication.request_of(call.client);
  TRY(request.read_psync(call.argv[1], call.argv[2]));
  if (call.argv.size() > 3 && equals_ignore_case(call.argv[3], "failover")) {
    TRY(check_takes_orders(call));
    if (replication.is_primary()) return error("ERR PSYNC FAILOVER can't be sent to a master.");
    if (replication.manual_failover().active()) return error("NOMASTERLINK Can't SYNC while failing over");
    if (request.stream_id != replication.stream().history().id) {
      return error("ERR PSYNC FAILOVER replid must match my replid.");
    }
    replication.lead();
  }
  return become_replica(call, std::move(request));
}

Status role(Call& call) {
  call.owner<Replication>().write_role(call.reply);
  return {};
}

Status wait(Call& call) {
  Replication& replication = call.owner<Replication>();
  if (!replication.is_primary()) {
    return error(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is "
        "configured to be writable (which is not the default) writes to replicas are just local and are not "
        "propagated.");
  }
  const std::int64_t wanted = TRY(call.args.integer());
  replication.waits().wait(call, wanted, TRY(to_timeout_from_millis(call.args.next())));
  return {};
}

Status failover(Call& call) {
  TRY(check_takes_orders(call));
  ManualFailover& manual = call.owner<Replication>().manual_failover();
  if (call.argv.size() == 2 && call.args.accept("abort")) {
    if (!manual.active()) return error("ERR No failover in progress.");
    manual.abort("a client asked");
    call.reply.ok();
    return {};
  }
  ManualFailover::Plan plan;
  for (Args& args = call.args; !args.done();) {
    if (!plan.timeout && args.accept("timeout", 1)) {
      plan.timeout = Millis(std::min<std::int64_t>(TRY(args.integer()), INT32_MAX));
      if (plan.timeout <= Millis(0)) return error("ERR FAILOVER timeout must be greater than 0");
    } else if (!plan.target && args.accept("to", 2)) {
      const std::string host(args.next());
      plan.target = {host, static_cast<std::uint16_t>(TRY(args.integer_in(0, UINT16_MAX)))};
    } else if (!plan.force && args.accept("force")) {
      plan.force = true;
    } else {
      return syntax_error();
    }
  }
  TRY(manual.begin(std::move(plan)));
  call.reply.ok();
  return {};
}

constexpr Flag kAdmin = Flag::kAdmin | Flag::kNoScript;
constexpr Flag kSyncFlags = kAdmin | Flag::kNoAsyncLoading | Flag::kNoMulti;
constexpr Flag kOrderFlags = kAdmin | Flag::kStale | Flag::kNoAsyncLoading;

constexpr Command kServerCommands[] = {
    {.name = "replicaof",
     .arity = exactly(3),
     .flags = kOrderFlags,
     .handler = replicaof,
     .syntax = "host port | NO ONE",
     .summary = "Makes an unmanaged node follow a primary, or be one."},
    {.name = "slaveof",
     .arity = exactly(3),
     .flags = kOrderFlags,
     .handler = replicaof,
     .syntax = "host port | NO ONE",
     .summary = "The old name of REPLICAOF."},
    {.name = "replconf",
     .arity = at_least(1),
     .flags = kAdmin | Flag::kLoading | Flag::kStale | Flag::kAllowBusy,
     .handler = replconf,
     .syntax = "[option value ...]",
     .summary = "Describes a replica before it asks for the stream."},
    {.name = "sync",
     .arity = exactly(1),
     .flags = kSyncFlags,
     .handler = sync,
     .summary = "Asks for a full copy, then the stream."},
    {.name = "psync",
     .arity = at_least(3),
     .flags = kSyncFlags,
     .handler = psync,
     .syntax = "replicationid offset",
     .summary = "Asks for the stream from an offset, or else for a full copy."},
    {.name = "role",
     .arity = exactly(1),
     .flags = Flag::kNoScript | Flag::kLoading | Flag::kStale | Flag::kFast,
     .acl = Acl::kAdmin | Acl::kDangerous,
     .handler = role,
     .summary = "Tells whether the node is a primary or a replica."},
    {.name = "failover",
     .arity = at_least(1),
     .flags = kAdmin | Flag::kStale,
     .handler = failover,
     .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Swaps an unmanaged primary with one of its replicas, losing no write."},
};

constexpr Command kGenericCommands[] = {
    {.name = "wait",
     .arity = exactly(3),
     .flags = Flag::kBlocking,
     .acl = Acl::kConnection,
     .handler = wait,
     .syntax = "numreplicas timeout",
     .summary = "Waits until replicas hold this connection's writes."},
};

}  // namespace

void add_replication_commands(Registry& registry, Replication& replication) {
  registry.commands.add("server", kServerCommands, &replication);
  registry.commands.add("generic", kGenericCommands, &replication);
}

}  // namespace redoubt::server
