#include "server/persistence/dump_commands.h"

#include <algorithm>

#include "common/net/blocking_client.h"
#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "server/command/call.h"
#include "server/core/tls_module.h"
#include "server/keyspace/context.h"
#include "server/persistence/codec.h"
#include "server/persistence/own_object.h"
#include "server/persistence/saver.h"

namespace redoubt::server {
namespace {

std::string payload_of(Call& call, const Record& record) {
  return dump_payload(record, call.server.get<Saver>().options().compress);
}

Status dump(Call& call) {
  const Record* record = call.db.find(call.args.key());
  record == nullptr ? call.reply.null() : call.reply.bulk(payload_of(call, *record));
  return {};
}

struct RestoreOptions {
  bool replace = false;
  bool absolute = false;
  std::optional<std::int64_t> idle_seconds;
  std::optional<std::int64_t> frequency;
};

Result<RestoreOptions> read_restore_options(Args& args) {
  RestoreOptions options;
  while (!args.done()) {
    if (args.accept("replace")) {
      options.replace = true;
    } else if (args.accept("absttl")) {
      options.absolute = true;
    } else if (!options.frequency && args.accept("idletime", 1)) {
      options.idle_seconds = TRY(args.integer());
      if (*options.idle_seconds < 0) return Error{"ERR Invalid IDLETIME value, must be >= 0"};
    } else if (!options.idle_seconds && args.accept("freq", 1)) {
      options.frequency = TRY(args.integer());
      if (!std::in_range<std::uint8_t>(*options.frequency))
        return Error{"ERR Invalid FREQ value, must be >= 0 and <= 255"};
    } else {
      return syntax_error();
    }
  }
  return options;
}

// One of the two is set. The string is a view of the reader.
struct Restored {
  std::string_view string;
  std::unique_ptr<Object> object;
};

Result<Restored> read_value(rdb::Reader& in, int version) {
  const rdb::Type type = rdb::type_of(TRY(in.byte()), version);
  if (type == rdb::Type::kString) return Restored{.string = TRY(in.string())};
  Restored value{.object = TRY(load_object(in, type))};
  if (!value.object) return Error{"the value is empty"};
  return value;
}

Status restore(Call& call) {
  const Key key = call.args.key();
  const std::string_view ttl_text = call.args.next();
  const std::string_view bytes = call.args.next();
  const RestoreOptions options = TRY(read_restore_options(call.args));
  if (!options.replace && call.db.find(key) != nullptr) return Error{"BUSYKEY Target key name already exists."};
  const std::int64_t ttl = TRY(to_integer(ttl_text));
  if (ttl < 0) return Error{"ERR Invalid TTL value, must be >= 0"};
  std::int64_t deadline = ttl;
  if (ttl > 0 && !options.absolute && __builtin_add_overflow(ttl, count_of(call.db.now()), &deadline)) {
    return invalid_expire_time("restore");
  }
  const rdb::Payload payload = TRY(rdb::open_payload(bytes));
  rdb::Reader in(payload.body);
  Result<Restored> value = read_value(in, payload.version);
  if (!value) return Error{"ERR Bad data format"};

  call.reply.ok();
  const Expiry expiry = ttl > 0 ? Expiry(unix_millis(deadline)) : std::nullopt;
  if (expiry && *expiry <= call.db.now() && call.db.lapsed(key.slot) == Db::Lapsed::kDelete) {
    if (!call.db.erase(key)) return {};
    call.db.changed(key, Event::kGeneric, "del");
    call.replicate({"DEL", key.name});
    return {};
  }
  Record* record = value->object ? call.db.put_object(key, std::move(value->object), expiry)
                                 : call.db.put_string(key, value->string, expiry);
  const AccessClock& clock = call.server.keyspace().clock;
  if (clock.mode == AccessClock::Mode::kFrequency) {
    if (options.frequency) clock.set_frequency(*record, static_cast<unsigned>(*options.frequency));
  } else if (options.idle_seconds) {
    clock.set_idle_time(*record, Seconds(*options.idle_seconds));
  }
  call.db.changed(key, Event::kGeneric, "restore");
  call.replicate({"RESTORE", key.name, IntegerText(deadline), bytes, "REPLACE", "ABSTTL"});
  return {};
}

constexpr std::size_t kMigrateKey = 3;
constexpr std::size_t kMigrateOptions = 6;

void migrated_keys(Argv argv, PositionVisitor visit) {
  for (Args args(argv, kMigrateOptions); argv[kMigrateKey].empty() && !args.done();) {
    if (args.accept("keys")) {
      for (std::size_t position = args.position(); position < argv.size(); ++position) visit(position);
      return;
    }
    if (args.accept("auth2", 2)) {
      args.take(2);
    } else {
      args.accept("auth", 1);
      args.next();
    }
  }
  visit(kMigrateKey);
}

struct Migration {
  net::Address target;
  std::int64_t db = 0;
  Millis timeout;
  bool copy = false;
  bool replace = false;
  std::vector<std::string_view> login;
  Argv keys;
};

Result<Migration> read_migration(Argv argv) {
  Migration migration{.keys = argv.subspan(kMigrateKey, 1)};
  for (Args args(argv, kMigrateOptions); !args.done();) {
    if (args.accept("copy")) {
      migration.copy = true;
    } else if (args.accept("replace")) {
      migration.replace = true;
    } else if (args.accept("auth", 1)) {
      migration.login = {"AUTH", args.next()};
    } else if (args.accept("auth2", 2)) {
      migration.login = {"AUTH", args.next(), args.next()};
    } else if (!args.accept("keys")) {
      return syntax_error();
    } else if (argv[kMigrateKey].empty()) {
      migration.keys = args.rest();
    } else {
      return Error{"ERR When using MIGRATE KEYS option, the key argument must be set to the empty string"};
    }
  }
  const std::int64_t millis = TRY(to_integer(argv[5]));
  migration.timeout = Millis(millis > 0 ? millis : 1000);
  migration.db = TRY(to_integer(argv[4]));
  migration.target = {std::string(argv[1]), static_cast<std::uint16_t>(TRY(to_integer_in(argv[2], 0, UINT16_MAX)))};
  return migration;
}

Status ask_target(net::BlockingClient& target, Argv request) {
  if (!target.send(request)) return Error{"IOERR error or timeout writing to target instance"};
  const Result<resp::Value> reply = target.receive();
  if (!reply) return Error{"IOERR error or timeout reading to target instance"};
  if (reply->is_error()) return error("ERR Target instance replied with error: {}", reply->text);
  return {};
}

// As in Redis, the node serves nobody else meanwhile: that is what keeps a key in exactly one place.
Status migrate(Call& call) {
  const Migration migration = TRY(read_migration(call.argv));
  if (std::ranges::none_of(migration.keys, [&](std::string_view name) { return call.db.find(Key(name)) != nullptr; })) {
    call.reply.simple("NOKEY");
    return {};
  }
  Result<net::BlockingClient> target =
      net::BlockingClient::dial(migration.target, migration.timeout, call.server.get<Tls>().for_migrate());
  if (!target) return Error{"IOERR error or timeout connecting to the client"};
  if (!migration.login.empty()) TRY(ask_target(*target, migration.login));
  if (migration.db != 0) TRY(ask_target(*target, std::array<std::string_view, 2>{"SELECT", call.argv[4]}));

  Status outcome;
  for (const std::string_view name : migration.keys) {
    const Key key(name);
    const Record* record = call.db.find_quietly(key);
    if (record == nullptr) continue;
    const Expiry expiry = record->expiry();
    const IntegerText ttl(expiry ? std::max<std::int64_t>((*expiry - wall_now()).count(), 1) : 0);
    const std::string payload = payload_of(call, *record);
    const std::array<std::string_view, 5> request = {"RESTORE", name, ttl, payload, "REPLACE"};
    if (const Status moved = ask_target(*target, Argv(request).first(migration.replace ? 5 : 4)); !moved) {
      if (outcome) outcome = moved;
      if (moved.error().message.starts_with("IOERR")) break;
      if (is_own(record->type())) {
        outcome = error("{} (key {} is of type {}, which only Redoubt can load)", moved.error().message, quote(name),
                        type_name(record->type()));
      }
    } else if (!migration.copy) {
      call.db.erase(key);
      call.db.changed(key, Event::kGeneric, "del");
      call.replicate({"DEL", name});
    }
  }
  call.reply.ok();
  return outcome;
}

constexpr Acl kRisky = Acl::kKeyspace | Acl::kDangerous;
constexpr std::string_view kRestoreSyntax =
    "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";

constexpr Command kCommands[] = {
    {.name = "dump",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kKeyspace,
     .handler = dump,
     .syntax = "key",
     .summary = "Returns a key's value in the form that RESTORE takes."},
    {.name = "restore",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = kRisky,
     .handler = restore,
     .syntax = kRestoreSyntax,
     .summary = "Creates a key from what DUMP returned."},
    {.name = "restore-asking",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = kRisky,
     .handler = restore,
     .syntax = kRestoreSyntax,
     .summary = "RESTORE, as a node of a Redis cluster sends it for MIGRATE."},
    {.name = "migrate",
     .arity = at_least(6),
     .flags = Flag::kWrite,
     .more_keys = migrated_keys,
     .access = "b",
     .acl = kRisky,
     .handler = migrate,
     .syntax = "host port <key | \"\"> destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username "
               "password] [KEYS key [key ...]]",
     .summary = "Moves keys to another server."},
};

}  // namespace

void add_dump_commands(Server& server) { server.add_commands("generic", kCommands); }

}  // namespace redoubt::server
