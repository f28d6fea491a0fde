#include "server/durability/persistence/aof_commands.h"

#include "common/config/settings.h"
#include "server/data/keyspace/context.h"
#include "server/durability/persistence/draft_file.h"
#include "server/durability/persistence/live_data.h"
#include "server/durability/persistence/saver.h"
#include "server/engine/call.h"
#include "server/engine/clients.h"
#include "server/engine/info.h"

namespace redoubt::server {
namespace {

Error log_is_off() { return {"ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."}; }

constexpr Command kServerCommands[] = {
    {.name = "bgrewriteaof",
     .arity = exactly(1),
     .flags = Flag::kAdmin | Flag::kNoScript | Flag::kNoAsyncLoading,
     .handler = [](Call& call) { return call.owner<AofCommands>().rewrite(call); },
     .summary = "Rewrites the AOF in the background."},
};

constexpr Command kGenericCommands[] = {
    {.name = "waitaof",
     .arity = exactly(4),
     .flags = Flag::kBlocking,
     .acl = Acl::kConnection,
     .handler = [](Call& call) { return call.owner<AofCommands>().wait(call); },
     .syntax = "numlocal numreplicas timeout",
     .summary = "Waits until earlier writes are synced to the AOF, here or on replicas."},
};

}  // namespace

AofCommands::AofCommands(Registry& registry, const Clients& clients, const LiveData& data, const Saver& saver,
                         AppendLog& log)
    : clients_(clients), data_(data), saver_(saver), log_(log) {
  add_settings(registry.settings);
  registry.commands.add("server", kServerCommands, this);
  registry.commands.add("generic", kGenericCommands, this);
  registry.info.add("Persistence", [this](InfoWriter& info) { log_.write_info(info); });
  log_.advanced.connect([this] { wake_waiters(); });
}

void AofCommands::add_settings(config::Settings& settings) {
  AofOptions& options = log_.options;
  const auto apply = [this] { return log_.apply_options(); };
  settings.add({.name = "appendonly",
                .value = config::boolean(options.enabled),
                .help =
                    "Log every write to the AOF, and load that at start-up. On a managed node the default is `yes`, "
                    "unless `save` is given.",
                .on_change = apply});
  settings.add({.name = "appendfsync",
                .value = config::choice(options.sync, {"always", "everysec", "no"}),
                .help = "When the AOF is synced: `always` (before each reply), `everysec` or `no`.",
                .on_change = apply});
  settings.add({.name = "appendfilename",
                .value = file_name(log_.directory.prefix),
                .help = "What the names of the AOF's files begin with.",
                .startup_only = true});
  settings.add({.name = "appenddirname",
                .value = file_name(log_.directory.directory),
                .help = "The AOF's directory in `dir`.",
                .startup_only = true});
  settings.add({.name = "aof-use-rdb-preamble",
                .value = config::boolean(options.rdb_base),
                .help = "Write the AOF's base as an RDB file, not as commands."});
  settings.add({.name = "aof-load-truncated",
                .value = config::boolean(options.cut_torn_tail),
                .help = "Cut a torn end off the AOF at start-up. With `no`, the node stops instead."});
  settings.add({.name = "aof-timestamp-enabled",
                .value = config::boolean(options.timestamps),
                .help = "Mark each second of the AOF with its time."});
  settings.add({.name = "auto-aof-rewrite-percentage",
                .value = config::integer(options.rewrite_percentage, 0, INT32_MAX),
                .help = "Rewrite the AOF once it has grown by this much since the last rewrite. 0 turns that off."});
  settings.add({.name = "auto-aof-rewrite-min-size",
                .value = config::bytes(options.rewrite_min_bytes, 0, INT64_MAX),
                .help = "The size below which the AOF is not rewritten by itself."});
}

Status AofCommands::rewrite(Call& call) {
  if (log_.rewriting()) return Error{"ERR Background append only file rewriting already in progress"};
  if (call.client.in_exec || saver_.running()) {
    log_.schedule_rewrite();
    call.reply.simple("Background append only file rewriting scheduled");
    return {};
  }
  if (const Status started = log_.start_rewrite(); !started) {
    return error("ERR Can't execute an AOF background rewriting: {}", started.error().message);
  }
  call.reply.simple("Background append only file rewriting started");
  return {};
}

void AofCommands::Counts::write(resp::Writer& reply) const {
  reply.array(2);
  reply.integer(local);
  reply.integer(replicas);
}

AofCommands::Counts AofCommands::count(const Waiter& waiter) const {
  const auto& replicas_synced = data_.replication.replicas_synced;
  return {.local = log_.on() && log_.synced() >= waiter.mark,
          .replicas = static_cast<std::int64_t>(replicas_synced(waiter.offset))};
}

Status AofCommands::wait(Call& call) {
  Waiter waiter{.wanted_local = TRY(call.args.integer_in(0, 1)), .wanted_replicas = TRY(call.args.count())};
  const Timeout timeout = TRY(to_timeout_from_millis(call.args.next()));
  if (call.keyspace().replica) {
    return Error{
        "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local "
        "and are not propagated."};
  }
  if (waiter.wanted_local > 0 && !log_.on()) return log_is_off();
  if (log_.on()) waiter.mark = log_.request_sync();
  if (const auto position = data_.position()) waiter.offset = position->offset;
  if (const Counts counts = count(waiter); counts.satisfy(waiter) || !call.may_block()) {
    counts.write(call.reply);
    return {};
  }
  waiters_[call.client.id] = waiter;
  call.client.suspend({.timeout = timeout,
                       .on_timeout = [this, waiter](resp::Writer& reply) { count(waiter).write(reply); },
                       .on_end = [this, id = call.client.id] { waiters_.erase(id); }});
  return {};
}

void AofCommands::wake_waiters() {
  // A copy, since resuming a client removes it.
  for (const auto& [id, waiter] : std::map(waiters_)) {
    Client* client = clients_.find(id);
    if (client == nullptr) continue;
    if (const Counts counts = count(waiter); counts.satisfy(waiter)) {
      client->resume([&](resp::Writer& reply) { counts.write(reply); });
    } else if (waiter.wanted_local > 0 && !log_.on()) {
      client->resume([](resp::Writer& reply) { reply.error(log_is_off().message); });
    }
  }
}

}  // namespace redoubt::server
