// Deleting, describing, renaming and copying single keys.
#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/command_table.h"
#include "server/features/keys/commands.h"

namespace redoubt::server {
namespace {

Status count_keys(Call& call, FunctionRef<bool(const Key&)> counts) {
  std::int64_t count = 0;
  TRY(call.for_each_key(1, [&](const Key& key) -> Status {
    count += counts(key) ? 1 : 0;
    return {};
  }));
  call.reply.integer(count);
  return {};
}

Status del(Call& call) {
  return count_keys(call, [&](const Key& key) {
    const bool erased = call.db.erase(key);
    if (erased) call.db.changed(key, Event::kGeneric, "del");
    return erased;
  });
}

Status exists(Call& call) {
  return count_keys(call, [&](const Key& key) { return call.db.peek(key) != nullptr; });
}

Status touch(Call& call) {
  call.keyspace().running.no_touch = false;
  return count_keys(call, [&](const Key& key) { return call.db.find(key) != nullptr; });
}

Status type(Call& call) {
  const Record* record = call.db.peek(call.args.key());
  call.reply.simple(record == nullptr ? "none" : type_name(record->type()));
  return {};
}

// Gives `to` the value, expiry and history of `from`, which goes away.
void transfer(Db& source, const Key& from, Record* record, Db& target, const Key& to) {
  const Expiry expiry = record->expiry();
  const std::uint32_t access = record->access();
  const std::string short_string(record->object() == nullptr ? record->string() : "");
  std::unique_ptr<Object> object = source.table().extract(from, record);
  (object ? target.put_object(to, std::move(object), expiry) : target.put_string(to, short_string, expiry))
      ->set_access(access);
}

template <bool kReplaces>
Status rename(Call& call) {
  const Key from = call.args.key();
  const Key to = call.args.key();
  Record* record = call.db.find(from);
  if (record == nullptr) return no_such_key();
  const bool moves = from.name != to.name && (kReplaces || call.db.find(to) == nullptr);
  if (moves) {
    transfer(call.db, from, record, call.db, to);
    call.db.changed(from, Event::kGeneric, "rename_from");
    call.db.changed(to, Event::kGeneric, "rename_to");
  }
  kReplaces ? call.reply.ok() : call.reply.integer(moves ? 1 : 0);
  return {};
}

Result<Db*> read_db(Call& call) {
  const std::int64_t index = TRY(call.args.integer_in(INT32_MIN, INT32_MAX));
  if (index < 0 || index >= call.databases().count()) return error("ERR DB index is out of range");
  return &call.databases()[static_cast<int>(index)];
}

Error same_key() { return error("ERR source and destination objects are the same"); }

Status move(Call& call) {
  if (call.is_bound_by_slots()) return error("ERR MOVE is not allowed in cluster mode");
  const Key key = call.args.key();
  Db& target = *TRY(read_db(call));
  if (&target == &call.db) return same_key();
  Record* record = call.db.find(key);
  const bool moves = record != nullptr && target.find(key) == nullptr;
  if (moves) {
    transfer(call.db, key, record, target, key);
    call.db.changed(key, Event::kGeneric, "move_from");
    target.changed(key, Event::kGeneric, "move_to");
  }
  call.reply.integer(moves ? 1 : 0);
  return {};
}

Status copy(Call& call) {
  const Key from = call.args.key();
  const Key to = call.args.key();
  Db* target = &call.db;
  bool replaces = false;
  while (!call.args.done()) {
    if (call.args.accept("replace")) {
      replaces = true;
    } else if (call.args.accept("db", 1)) {
      target = TRY(read_db(call));
    } else {
      return syntax_error();
    }
  }
  if (call.is_bound_by_slots() && target != &call.db)
    return error("ERR Copying to another database is not allowed in cluster mode");
  if (target == &call.db && from.name == to.name) return same_key();
  const Record* record = call.db.find(from);
  const bool copies = record != nullptr && (replaces || target->find(to) == nullptr);
  if (copies) {
    record->object() == nullptr ? target->put_string(to, record->string(), record->expiry())
                                : target->put_object(to, record->object()->clone(), record->expiry());
    target->changed(to, Event::kGeneric, "copy_to");
  }
  call.reply.integer(copies ? 1 : 0);
  return {};
}

// Answers null for a missing key.
template <Status (*kDescribe)(Call&, const Record&)>
Status describe(Call& call) {
  if (const Record* record = call.db.peek(call.args.key())) return kDescribe(call, *record);
  call.reply.null();
  return {};
}

Status encoding(Call& call, const Record& record) {
  constexpr std::size_t kLongestEmbedded = 44;
  if (record.object() != nullptr) {
    call.reply.bulk(record.object()->encoding());
  } else if (parse_integer(record.string())) {
    call.reply.bulk("int");
  } else {
    call.reply.bulk(record.string().size() <= kLongestEmbedded ? "embstr" : "raw");
  }
  return {};
}

Status refcount(Call& call, const Record&) {
  call.reply.integer(1);  // Values are never shared.
  return {};
}

constexpr std::string_view kPolicyNote =
    "Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust.";

Status idletime(Call& call, const Record& record) {
  const AccessClock& clock = call.keyspace().clock;
  if (clock.mode == AccessClock::Mode::kFrequency) {
    return error("ERR An LFU maxmemory policy is selected, idle time not tracked. {}", kPolicyNote);
  }
  call.reply.integer(clock.idle_time(record).count());
  return {};
}

Status freq(Call& call, const Record& record) {
  const AccessClock& clock = call.keyspace().clock;
  if (clock.mode != AccessClock::Mode::kFrequency) {
    return error("ERR An LFU maxmemory policy is not selected, access frequency not tracked. {}", kPolicyNote);
  }
  call.reply.integer(clock.frequency(record));
  return {};
}

constexpr Command object_command(std::string_view name, Status (*handler)(Call&), std::string_view summary) {
  return {.name = name,
          .arity = exactly(3),
          .flags = Flag::kReadOnly,
          .keys = {2, 2, 1},
          .access = "n",
          .acl = Acl::kKeyspace,
          .handler = handler,
          .syntax = "key",
          .summary = summary};
}

constexpr Flag kLooks = Flag::kReadOnly | Flag::kFast;

constexpr Command kKeyCommands[] = {
    {.name = "del",
     .arity = at_least(2),
     .flags = Flag::kWrite,
     .keys = kAllKeys,
     .acl = Acl::kKeyspace,
     .handler = del,
     .syntax = "key [key ...]",
     .summary = "Deletes keys. Large values are freed on another thread."},
    {.name = "unlink",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kAllKeys,
     .acl = Acl::kKeyspace,
     .handler = del,
     .syntax = "key [key ...]",
     .summary = "The same as DEL."},
    {.name = "exists",
     .arity = at_least(2),
     .flags = kLooks,
     .keys = kAllKeys,
     .access = "n",
     .acl = Acl::kKeyspace,
     .handler = exists,
     .syntax = "key [key ...]",
     .summary = "Counts those of the keys that exist."},
    {.name = "touch",
     .arity = at_least(2),
     .flags = kLooks,
     .keys = kAllKeys,
     .access = "n",
     .acl = Acl::kKeyspace,
     .handler = touch,
     .syntax = "key [key ...]",
     .summary = "Marks keys as used, for eviction."},
    {.name = "type",
     .arity = exactly(2),
     .flags = kLooks,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kKeyspace,
     .handler = type,
     .syntax = "key",
     .summary = "Names the type of a key's value."},
    {.name = "rename",
     .arity = exactly(3),
     .flags = Flag::kWrite,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kKeyspace,
     .handler = rename<true>,
     .syntax = "key newkey",
     .summary = "Renames a key, replacing any that has the new name."},
    {.name = "renamenx",
     .arity = exactly(3),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kKeyspace,
     .handler = rename<false>,
     .syntax = "key newkey",
     .summary = "Renames a key if the new name is free."},
    {.name = "move",
     .arity = exactly(3),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kKeyspace,
     .handler = move,
     .syntax = "key db",
     .summary = "Moves a key to another database."},
    {.name = "copy",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "rw",
     .acl = Acl::kKeyspace,
     .handler = copy,
     .syntax = "source destination [DB db] [REPLACE]",
     .summary = "Copies a key."},
    object_command("object|encoding", describe<encoding>, "Gives Redis's nearest name for how the value is stored."),
    object_command("object|refcount", describe<refcount>, "Counts the keys that share the value: always one."),
    object_command("object|idletime", describe<idletime>, "Tells the seconds since the key was used."),
    object_command("object|freq", describe<freq>, "Tells the key's logarithmic count of uses, under an LFU policy."),
};

}  // namespace

void add_key_commands(CommandTable& table) { table.add("generic", kKeyCommands); }

}  // namespace redoubt::server
