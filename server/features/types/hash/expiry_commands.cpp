#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/hash/commands.h"
#include "server/features/types/hash/field_options.h"
#include "server/features/types/hash/live_hash.h"

namespace redoubt::server {
namespace {

using Condition = FieldOptions::Condition;
using Names = std::vector<std::string_view>;

// What a reply says of each field.
constexpr std::int64_t kNoField = -2;
constexpr std::int64_t kNoDeadline = -1;
constexpr std::int64_t kConditionFailed = 0;
constexpr std::int64_t kChanged = 1;
constexpr std::int64_t kDeleted = 2;

void replicate_with(Call& call, Names head, Argv tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  call.replicate(head);
}

// A stream's source decides when a field goes, so a deadline from there is stored even if it has passed.
bool has_passed(Call& call, const Key& key, UnixMillis deadline) {
  return deadline <= call.db.now() && call.db.lapsed(key.slot) != Db::Lapsed::kLive;
}

// Gives fields one new fate, then reports and replicates it for all of them together.
class FateChange {
 public:
  static FateChange deleting(Call& call, LiveHash& hash) { return {call, hash, std::nullopt, true}; }
  static FateChange to_deadline(Call& call, LiveHash& hash, std::optional<UnixMillis> deadline) {
    return {call, hash, deadline, deadline && has_passed(call, hash.key(), *deadline)};
  }

  // The field exists. Returns what the reply says of it.
  std::int64_t apply(std::string_view name, const Field& field) {
    if (!deletes_ && !deadline_ && !field.deadline) return kNoDeadline;
    deletes_ ? static_cast<void>(hash_.stored().erase(name)) : hash_.stored().set_deadline(name, deadline_);
    names_.push_back(name);
    return deletes_ ? kDeleted : kChanged;
  }

  Status finish() {
    if (names_.empty()) return {};
    const Key& key = hash_.key();
    const IntegerText count(std::ssize(names_));
    if (deletes_) {
      replicate_with(call_, {"HDEL", key.name}, names_);
      report_removal(call_.db, key, hash_.stored(), Event::kHash, "hdel", names_);
    } else if (deadline_) {
      replicate_with(call_, {"HPEXPIREAT", key.name, IntegerText(count_of(*deadline_)), "FIELDS", count}, names_);
      call_.db.note_deadline(key, *deadline_);
      call_.db.changed(key, Event::kHash, "hexpire", names_);
    } else {
      replicate_with(call_, {"HPERSIST", key.name, "FIELDS", count}, names_);
      call_.db.changed(key, Event::kHash, "hpersist", names_);
    }
    return {};
  }

 private:
  FateChange(Call& call, LiveHash& hash, std::optional<UnixMillis> deadline, bool deletes)
      : call_(call), hash_(hash), deadline_(deadline), deletes_(deletes) {}

  Call& call_;
  LiveHash& hash_;
  std::optional<UnixMillis> deadline_;
  bool deletes_;
  Names names_;
};

bool allows(Condition condition, std::optional<UnixMillis> current, UnixMillis wanted) {
  switch (condition) {
    case Condition::kNx:
      return !current;
    case Condition::kXx:
      return current.has_value();
    case Condition::kGt:
      return current && wanted > *current;
    case Condition::kLt:
      return !current || wanted < *current;
    default:
      return true;
  }
}

// These commands report a wrong type before a wrong argument.
Result<Key> read_hash_key(Call& call) {
  const Key key = call.args.key();
  const Record* const record = call.db.find_quietly(key);
  if (record != nullptr && record->type() != ValueType::kHash) return wrong_type();
  return key;
}

Status change_deadlines(Call& call, const Key& key, const FieldOptions& options) {
  LiveHash hash = TRY(LiveHash::open(call.db, key, options.fields));
  FateChange change = FateChange::to_deadline(call, hash, options.deadline);
  call.reply.array(options.fields.size());
  for (const std::string_view name : options.fields) {
    const std::optional<Field> field = hash.find(name);
    if (!field) {
      call.reply.integer(kNoField);
    } else if (options.deadline && !allows(options.condition, field->deadline, *options.deadline)) {
      call.reply.integer(kConditionFailed);
    } else {
      call.reply.integer(change.apply(name, *field));
    }
  }
  return change.finish();
}

template <const TimeForm& kForm>
Status hexpire(Call& call) {
  const Key key = TRY(read_hash_key(call));
  return change_deadlines(call, key, TRY(read_expire_options(call, kForm)));
}

Status hpersist(Call& call) {
  const Key key = TRY(read_hash_key(call));
  return change_deadlines(call, key, {.fields = TRY(read_fields(call.args))});
}

template <const TimeForm& kForm>
Status httl(Call& call) {
  const Key key = TRY(read_hash_key(call));
  const Argv names = TRY(read_fields(call.args));
  const LiveHash hash = TRY(LiveHash::open(call.db, key, names));
  call.reply.array(names.size());
  for (const std::string_view name : names) {
    const std::optional<Field> field = hash.find(name);
    if (!field || !field->deadline) {
      call.reply.integer(field ? kNoDeadline : kNoField);
      continue;
    }
    const std::int64_t millis = count_of(*field->deadline) - (kForm.absolute ? 0 : count_of(call.db.now()));
    call.reply.integer((millis + kForm.millis_per_unit - 1) / kForm.millis_per_unit);
  }
  return {};
}

// Replies with each value, and puts each field found through `change` if there is one.
void read_values(Call& call, const LiveHash& hash, Argv names, FateChange* change) {
  call.reply.array(names.size());
  for (const std::string_view name : names) {
    const std::optional<Field> field = hash.find(name);
    field ? write_element(call.reply, field->value) : call.reply.null();
    if (field && change != nullptr) change->apply(name, *field);
  }
}

Status hgetdel(Call& call) {
  const Key key = TRY(read_hash_key(call));
  const Argv names = TRY(read_fields(call.args));
  LiveHash hash = TRY(LiveHash::open(call.db, key, names));
  FateChange change = FateChange::deleting(call, hash);
  read_values(call, hash, names, &change);
  return change.finish();
}

Status hgetex(Call& call) {
  const Key key = TRY(read_hash_key(call));
  const FieldOptions options = TRY(read_hgetex_options(call));
  LiveHash hash = TRY(LiveHash::open(call.db, key, options.fields));
  std::size_t bytes = 0;
  for (const std::string_view name : options.fields) {
    if (const std::optional<Field> field = hash.find(name)) bytes += field->value.size();
  }
  TRY(call.check_reply_size(bytes));
  FateChange change = FateChange::to_deadline(call, hash, options.deadline);
  read_values(call, hash, options.fields, options.deadline || options.persist ? &change : nullptr);
  return change.finish();
}

Status hsetex(Call& call) {
  const Key key = call.args.key();
  const FieldOptions options = TRY(read_hsetex_options(call));
  const Argv pairs = options.fields;
  LiveHash hash = TRY(LiveHash::open(call.db, key, pairs, 2));
  Names names;
  for (std::size_t i = 0; i < pairs.size(); i += 2) names.push_back(pairs[i]);
  const auto fails = [&](std::string_view name) {
    return hash.find(name).has_value() != (options.condition == Condition::kXx);
  };
  if (options.condition != Condition::kAlways && std::ranges::any_of(names, fails)) return reply_count(call, 0);

  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    const std::optional<Field> old = options.keep_deadline ? hash.find(pairs[i]) : std::nullopt;
    hash.stored().set(pairs[i], pairs[i + 1], old ? old->deadline : options.deadline);
  }
  call.db.changed(key, Event::kHash, "hset", names);
  if (options.deadline && has_passed(call, key, *options.deadline)) {
    for (const std::string_view name : names) hash.stored().erase(name);
    replicate_with(call, {"HDEL", key.name}, names);
    report_removal(call.db, key, hash.stored(), Event::kHash, "hdel", names);
  } else if (options.deadline) {
    const IntegerText deadline(count_of(*options.deadline));
    replicate_with(call, {"HSETEX", key.name, "PXAT", deadline, "FIELDS", IntegerText(std::ssize(names))}, pairs);
    call.db.note_deadline(key, *options.deadline);
    call.db.notify(key, Event::kHash, "hexpire", names);
  }
  return reply_count(call, 1);
}

constexpr Command kExpiryCommands[] = {
    {.name = "hexpire",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hexpire<kSecondsFromNow>,
     .syntax = "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some seconds."},
    {.name = "hpexpire",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hexpire<kMillisFromNow>,
     .syntax = "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after some milliseconds."},
    {.name = "hexpireat",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hexpire<kUnixSeconds>,
     .syntax = "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time."},
    {.name = "hpexpireat",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hexpire<kUnixMillis>,
     .syntax = "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in milliseconds."},
    {.name = "hpersist",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hpersist,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Clears the expiry of fields."},
    {.name = "httl",
     .arity = at_least(5),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = httl<kSecondsFromNow>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the seconds that fields have left."},
    {.name = "hpttl",
     .arity = at_least(5),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = httl<kMillisFromNow>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the milliseconds that fields have left."},
    {.name = "hexpiretime",
     .arity = at_least(5),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = httl<kUnixSeconds>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the Unix time at which fields expire."},
    {.name = "hpexpiretime",
     .arity = at_least(5),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = httl<kUnixMillis>,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the Unix time in milliseconds at which fields expire."},
    {.name = "hgetdel",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kHash,
     .handler = hgetdel,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Reads fields and removes them."},
    {.name = "hgetex",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kHash,
     .handler = hgetex,
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] "
               "FIELDS numfields field [field ...]",
     .summary = "Reads fields and changes their expiry."},
    {.name = "hsetex",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kHash,
     .handler = hsetex,
     .syntax = "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | "
               "KEEPTTL] FIELDS numfields field value [field value ...]",
     .summary = "Sets fields and their expiry."},
};

}  // namespace

void add_hash_expiry_commands(CommandTable& table) { table.add("hash", kExpiryCommands); }

}  // namespace redoubt::server
