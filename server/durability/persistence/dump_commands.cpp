#include "server/durability/persistence/dump_commands.h"

#include <utility>

#include "common/rdb/payload.h"
#include "common/rdb/reader.h"
#include "server/data/codecs/codec.h"
#include "server/data/keyspace/context.h"
#include "server/durability/persistence/live_data.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"

namespace redoubt::server {
namespace {

Status dump(Call& call) {
  const Record* record = call.db.find(call.args.key());
  const LiveData& data = call.owner<LiveData>();
  record == nullptr ? call.reply.null() : call.reply.bulk(data.codecs().dump_payload(*record, data.compress));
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

Result<Restored> read_value(const Codecs& codecs, rdb::Reader& in, int version) {
  const rdb::Type type = rdb::type_of(TRY(in.byte()), version);
  if (type == rdb::Type::kString) return Restored{.string = TRY(in.string())};
  Restored value{.object = TRY(codecs.load_object(in, type))};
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
  const LiveData& data = call.owner<LiveData>();
  Result<Restored> value = read_value(data.codecs(), in, payload.version);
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
  const AccessClock& clock = call.keyspace().clock;
  if (clock.mode == AccessClock::Mode::kFrequency) {
    if (options.frequency) clock.set_frequency(*record, static_cast<unsigned>(*options.frequency));
  } else if (options.idle_seconds) {
    clock.set_idle_time(*record, Seconds(*options.idle_seconds));
  }
  const bool suits_replicas = payload.suits_every_replica();
  const std::string rewritten = suits_replicas ? "" : data.codecs().dump_payload(*record, data.compress);
  call.db.changed(key, Event::kGeneric, "restore");
  call.replicate({"RESTORE", key.name, IntegerText(deadline), suits_replicas ? bytes : rewritten, "REPLACE", "ABSTTL"});
  return {};
}

constexpr Acl kRisky = Acl::kKeyspace | Acl::kDangerous;
constexpr std::string_view kRestoreSyntax =
    "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]";

constexpr Command kDumpCommands[] = {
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
};

}  // namespace

void add_dump_commands(Registry& registry, LiveData& data) { registry.commands.add("generic", kDumpCommands, &data); }

}  // namespace redoubt::server
