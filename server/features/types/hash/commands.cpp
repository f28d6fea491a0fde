#include <cmath>

#include "server/engine/registry.h"
#include "server/features/memory/expirer.h"
#include "server/features/types/collection/member_prefetch.h"
#include "server/features/types/collection/sampling.h"
#include "server/features/types/hash/codec.h"
#include "server/features/types/hash/commands.h"
#include "server/features/types/hash/live_hash.h"

namespace redoubt::server {
namespace {

Result<std::size_t> set_fields(Call& call) {
  const Key key = call.args.key();
  const Argv pairs = call.args.rest();
  if (pairs.size() % 2 != 0) return wrong_arity(call.command.name);
  Hash& hash = TRY(LiveHash::open(call.db, key, pairs, 2)).stored();
  hash.expect(pairs.size() / 2);
  std::size_t added = 0;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    prefetch_members(hash, i / 2, pairs.size() / 2, [&](std::size_t field) { return pairs[2 * field]; });
    added += hash.set(pairs[i], pairs[i + 1]);
  }
  // The names are gathered only for a listener, so that HSET allocates nothing of its own.
  std::vector<std::string_view> names;
  for (std::size_t i = 0; call.db.wants(Event::kHash) && i < pairs.size(); i += 2) names.push_back(pairs[i]);
  call.db.changed(key, Event::kHash, "hset", names);
  return added;
}

Status hset(Call& call) { return reply_count(call, TRY(set_fields(call))); }

Status hmset(Call& call) {
  TRY(set_fields(call));
  call.reply.ok();
  return {};
}

// For "key field ...".
struct OneField {
  LiveHash hash;
  std::string_view name;
  std::optional<Field> field;

  static Result<OneField> open(Call& call) {
    const LiveHash hash = TRY(LiveHash::open(call.db, call.args.key(), call.argv.subspan(2, 1)));
    return OneField{hash, call.argv[2], hash.find(call.argv[2])};
  }

  void change(Db& db, std::string_view value, std::string_view event) {
    hash.stored().set(name, value, field ? field->deadline : std::nullopt);
    db.changed(hash.key(), Event::kHash, event, {&name, 1});
  }
};

Status hsetnx(Call& call) {
  OneField found = TRY(OneField::open(call));
  if (!found.field) found.change(call.db, call.argv[3], "hset");
  return reply_count(call, !found.field);
}

Status hincrby(Call& call) {
  const std::int64_t increment = TRY(to_integer(call.argv[3]));
  OneField found = TRY(OneField::open(call));
  const Element old_value = found.field ? found.field->value.compacted() : Element(0);
  if (!old_value.is_integer()) return error("ERR hash value is not an integer");
  std::int64_t sum = 0;
  if (__builtin_add_overflow(old_value.integer(), increment, &sum)) {
    return error("ERR increment or decrement would overflow");
  }
  found.change(call.db, IntegerText(sum), "hincrby");
  call.reply.integer(sum);
  return {};
}

Status hincrbyfloat(Call& call) {
  const std::optional<long double> increment = parse_long_double(call.argv[3]);
  if (!increment) return not_a_float();
  if (std::isinf(*increment)) return error("ERR value is NaN or Infinity");
  OneField found = TRY(OneField::open(call));
  const std::optional<long double> old_value = found.field ? parse_long_double(found.field->value.text()) : 0;
  if (!old_value) return error("ERR hash value is not a float");
  if (!std::isfinite(*old_value + *increment)) return error("ERR increment would produce NaN or Infinity");
  const std::string sum = format_long_double(*old_value + *increment);
  found.change(call.db, sum, "hincrbyfloat");
  // The width of a long double differs between machines, so replicas get the sum.
  if (found.field && found.field->deadline) {
    call.replicate({"HSETEX", found.hash.key().name, "KEEPTTL", "FIELDS", "1", found.name, sum});
  } else {
    call.replicate({"HSET", found.hash.key().name, found.name, sum});
  }
  call.reply.bulk(sum);
  return {};
}

Status hget(Call& call) {
  const std::optional<Field> field = TRY(OneField::open(call)).field;
  field ? write_element(call.reply, field->value) : call.reply.null();
  return {};
}

Status hexists(Call& call) { return reply_count(call, TRY(OneField::open(call)).field.has_value()); }

Status hstrlen(Call& call) {
  const std::optional<Field> field = TRY(OneField::open(call)).field;
  return reply_count(call, field ? field->value.size() : 0);
}

Status hmget(Call& call) {
  const Key key = call.args.key();
  const Argv names = call.args.rest();
  const LiveHash hash = TRY(LiveHash::open(call.db, key, names));
  call.reply.array(names.size());
  for (const std::string_view name : names) {
    const std::optional<Field> field = hash.find(name);
    field ? write_element(call.reply, field->value) : call.reply.null();
    TRY(call.check_reply_size());
  }
  return {};
}

Status hdel(Call& call) {
  const Key key = call.args.key();
  const Argv names = call.args.rest();
  LiveHash hash = TRY(LiveHash::open(call.db, key, names));
  if (!hash.exists()) return reply_count(call, 0);
  std::vector<std::string_view> removed;
  for (const std::string_view name : names) {
    if (hash.stored().erase(name)) removed.push_back(name);
  }
  if (!removed.empty()) report_removal(call.db, key, hash.stored(), Event::kHash, "hdel", removed);
  return reply_count(call, removed.size());
}

Status hlen(Call& call) { return reply_count(call, TRY(LiveHash::open(call.db, call.args.key())).size()); }

template <bool kNames, bool kValues>
Status list_fields(Call& call) {
  const LiveHash hash = TRY(LiveHash::open(call.db, call.args.key()));
  kNames&& kValues ? call.reply.map(hash.size()) : call.reply.array(hash.size());
  hash.for_each([&](const Field& field) {
    if (kNames) write_element(call.reply, field.name);
    if (kValues) write_element(call.reply, field.value);
  });
  return {};
}

Status hrandfield(Call& call) {
  const Key key = call.args.key();
  std::optional<SampleRequest> request;
  if (!call.args.done()) request = TRY(SampleRequest::read(call.args, "withvalues"));
  const LiveHash hash = TRY(LiveHash::open(call.db, key));
  if (!request) return reply_random_name(call, &hash);
  return reply_sample(call, &hash, *request, [&](const Field& field) { write_element(call.reply, field.value); });
}

Status hscan(Call& call) {
  const Key key = call.args.key();
  const std::uint64_t cursor = TRY(to_cursor(call.args.next()));
  const LiveHash hash = TRY(LiveHash::open(call.db, key));
  return reply_scan_of(call, hash.exists() ? &hash : nullptr, cursor, ScanKind::kHash,
                       [](const Field& field, const ScanOptions& options, std::vector<std::string>& items) {
                         if (!options.matches(field.name.text())) return;
                         items.push_back(field.name.string());
                         if (!options.no_values) items.push_back(field.value.string());
                       });
}

constexpr Command kHashCommands[] = {
    {.name = "hset",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hset,
     .syntax = "key field value [field value ...]",
     .summary = "Sets fields of a hash, and clears their expiry."},
    {.name = "hmset",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hmset,
     .syntax = "key field value [field value ...]",
     .summary = "An older form of HSET."},
    {.name = "hsetnx",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hsetnx,
     .syntax = "key field value",
     .summary = "Sets a field that does not exist yet."},
    {.name = "hincrby",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .access = "b",
     .acl = Acl::kHash,
     .handler = hincrby,
     .syntax = "key field increment",
     .summary = "Adds an integer to a field."},
    {.name = "hincrbyfloat",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .access = "b",
     .acl = Acl::kHash,
     .handler = hincrbyfloat,
     .syntax = "key field increment",
     .summary = "Adds a decimal number to a field."},
    {.name = "hget",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hget,
     .syntax = "key field",
     .summary = "Reads a field."},
    {.name = "hmget",
     .arity = at_least(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hmget,
     .syntax = "key field [field ...]",
     .summary = "Reads several fields."},
    {.name = "hexists",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .access = "n",
     .acl = Acl::kHash,
     .handler = hexists,
     .syntax = "key field",
     .summary = "Tells whether a field exists."},
    {.name = "hstrlen",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .access = "n",
     .acl = Acl::kHash,
     .handler = hstrlen,
     .syntax = "key field",
     .summary = "Gives the length of a field's value."},
    {.name = "hdel",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kHash,
     .handler = hdel,
     .syntax = "key field [field ...]",
     .summary = "Removes fields."},
    {.name = "hlen",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kHash,
     .handler = hlen,
     .syntax = "key",
     .summary = "Counts the fields of a hash."},
    {.name = "hkeys",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = list_fields<true, false>,
     .syntax = "key",
     .summary = "Lists the names of a hash's fields."},
    {.name = "hvals",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = list_fields<false, true>,
     .syntax = "key",
     .summary = "Lists the values of a hash's fields."},
    {.name = "hgetall",
     .arity = exactly(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = list_fields<true, true>,
     .syntax = "key",
     .summary = "Reads a whole hash."},
    {.name = "hrandfield",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hrandfield,
     .syntax = "key [count [WITHVALUES]]",
     .summary = "Picks random fields of a hash."},
    {.name = "hscan",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hscan,
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Walks through a hash in steps."},
};

}  // namespace

void add_hashes(Registry& registry, Expirer& expirer) {
  registry.codecs.add(Hash::kType, hash_codec());
  expirer.on_parts_due = expire_some_fields;
  registry.commands.add("hash", kHashCommands);
  add_hash_expiry_commands(registry.commands);
}

}  // namespace redoubt::server
