// Replacing and removing whole strings, with their conditions and expiry options.
#include "server/engine/command_table.h"
#include "server/engine/deadline.h"
#include "server/features/types/string/commands.h"
#include "server/features/types/string/digest.h"

namespace redoubt::server {
namespace {

struct Condition {
  enum class Kind { kAlways, kAbsent, kPresent, kEqual, kDifferent, kSameDigest, kOtherDigest };

  bool compares() const { return kind >= Kind::kEqual; }
  Result<bool> holds(const Record* record) const;

  Kind kind = Kind::kAlways;
  std::string_view operand;
};

Result<bool> Condition::holds(const Record* record) const {
  if (kind == Kind::kAlways) return true;
  if (!compares()) return (record != nullptr) == (kind == Kind::kPresent);
  const bool wants_equal = kind == Kind::kEqual || kind == Kind::kSameDigest;
  if (record == nullptr) return !wants_equal;
  if (record->type() != ValueType::kString) return wrong_type();
  if (kind == Kind::kEqual || kind == Kind::kDifferent) return (record->string() == operand) == wants_equal;
  if (operand.size() != 16) return error("ERR must be exactly 16 hexadecimal characters");
  return equals_ignore_case(digest_of(record->string()), operand) == wants_equal;
}

std::optional<Condition> accept_comparison(Args& args) {
  using enum Condition::Kind;
  constexpr std::pair<std::string_view, Condition::Kind> kWords[] = {
      {"ifeq", kEqual}, {"ifne", kDifferent}, {"ifdeq", kSameDigest}, {"ifdne", kOtherDigest}};
  for (const auto& [word, kind] : kWords) {
    if (args.accept(word, 1)) return Condition{kind, args.next()};
  }
  return std::nullopt;
}

struct Options {
  Condition condition;
  Condition existence;  // NX or XX after a comparison. Redis takes the two in that order only.
  bool get = false;
  bool untimed = false;  // KEEPTTL, or PERSIST for GETEX.
  std::optional<TimeUnit> unit;
  std::string_view amount;

  Result<Expiry> expiry(const Call& call) const {
    return unit ? Expiry(TRY(read_deadline(call, amount, *unit))) : Expiry();
  }
};

enum class Grammar { kSet, kMsetex, kGetex };

// An option may be repeated, but not joined by its rival.
Result<Options> read_options(Args& args, Grammar grammar) {
  Options options;
  while (!args.done()) {
    std::optional<Condition> condition = grammar == Grammar::kSet ? accept_comparison(args) : std::nullopt;
    if (!condition && grammar != Grammar::kGetex && args.accept("nx")) condition = {Condition::Kind::kAbsent};
    if (!condition && grammar != Grammar::kGetex && args.accept("xx")) condition = {Condition::Kind::kPresent};
    if (condition) {
      const bool after_comparison = options.condition.compares() && !condition->compares();
      Condition& place = after_comparison ? options.existence : options.condition;
      if (place.kind != Condition::Kind::kAlways && place.kind != condition->kind) return syntax_error();
      place = *condition;
    } else if (grammar == Grammar::kSet && args.accept("get")) {
      options.get = true;
    } else if (args.accept(grammar == Grammar::kGetex ? "persist" : "keepttl")) {
      options.untimed = true;
    } else {
      const std::optional<TimeUnit> unit = time_unit_of(args.next());
      if (!unit || (options.unit && options.unit != unit)) return syntax_error();
      options.unit = unit;
      options.amount = TRY(args.text());
    }
  }
  if (options.unit && options.untimed) return syntax_error();
  return options;
}

void store(Call& call, const Key& key, Record* current, std::string_view value, Expiry expiry = {}) {
  call.db.replace_with_string(key, current, value, expiry);
  call.db.changed(key, Event::kString, "set");
}

// Replicates as a plain SET, which has no condition to come out differently and no relative time.
void store_timed(Call& call, const Key& key, Record* current, std::string_view value, Expiry expiry, bool keep_expiry,
                 bool announce_expiry_first = false) {
  if (expiry && already_past(call, key, *expiry)) {
    if (current != nullptr) delete_key(call, key);
    return;
  }
  if (expiry && announce_expiry_first) call.db.notify(key, Event::kGeneric, "expire");
  store(call, key, current, value, keep_expiry && current != nullptr ? current->expiry() : expiry);
  if (expiry) {
    if (!announce_expiry_first) call.db.notify(key, Event::kGeneric, "expire");
    call.replicate({"SET", key.name, value, "PXAT", IntegerText(count_of(*expiry))});
  } else if (keep_expiry) {
    call.replicate({"SET", key.name, value, "KEEPTTL"});
  } else {
    call.replicate({"SET", key.name, value});
  }
}

Status set_with_options(Call& call, const Key& key, std::string_view value, const Options& options) {
  const Expiry expiry = TRY(options.expiry(call));
  Record* current = options.get ? TRY(call.db.find(key, ValueType::kString)) : call.db.find(key);
  const bool wanted = TRY(options.existence.holds(current)) && TRY(options.condition.holds(current));
  if (options.get && current != nullptr) {
    call.reply.bulk(current->string());
  } else {
    wanted && !options.get ? call.reply.ok() : call.reply.null();
  }
  if (wanted) store_timed(call, key, current, value, expiry, options.untimed);
  return {};
}

Status set(Call& call) {
  const Key key = call.args.key();
  const std::string_view value = call.args.next();
  if (!call.args.done()) return set_with_options(call, key, value, TRY(read_options(call.args, Grammar::kSet)));
  store(call, key, call.db.find(key), value);
  call.reply.ok();
  return {};
}

template <TimeUnit kUnit>
Status setex(Call& call) {
  return set_with_options(call, call.args.key(), call.argv[3], {.unit = kUnit, .amount = call.argv[2]});
}

Status getset(Call& call) { return set_with_options(call, call.args.key(), call.argv[2], {.get = true}); }

Status setnx(Call& call) {
  const Key key = call.args.key();
  const bool absent = call.db.find(key) == nullptr;
  if (absent) store(call, key, nullptr, call.args.next());
  call.reply.integer(absent ? 1 : 0);
  return {};
}

bool holds_for_all(Call& call, Argv pairs, Condition condition) {
  for (std::size_t i = 0; i < pairs.size() && condition.kind != Condition::Kind::kAlways; i += 2) {
    if (!*condition.holds(call.db.find(Key(pairs[i])))) return false;
  }
  return true;
}

Status store_pairs(Call& call) {
  return call.for_each_key(2, [&](const Key& key) -> Status {
    store(call, key, call.db.find(key), call.args.next());
    return {};
  });
}

Status mset(Call& call) {
  if (call.args.remaining() % 2 != 0) return wrong_arity(call.command.name);
  call.reply.ok();
  return store_pairs(call);
}

Status msetnx(Call& call) {
  if (call.args.remaining() % 2 != 0) return wrong_arity(call.command.name);
  const bool absent = holds_for_all(call, call.argv.subspan(1), {Condition::Kind::kAbsent});
  call.reply.integer(absent ? 1 : 0);
  return absent ? store_pairs(call) : Status();
}

Status msetex(Call& call) {
  const auto count = static_cast<std::size_t>(TRY(call.args.integer_in(1, INT32_MAX, "invalid numkeys value")));
  if (2 * count > call.args.remaining()) return error("ERR wrong number of key-value pairs");
  const Argv pairs = call.args.take(2 * count);
  const Options options = TRY(read_options(call.args, Grammar::kMsetex));
  const Expiry expiry = TRY(options.expiry(call));
  const bool wanted = holds_for_all(call, pairs, options.condition);
  for (std::size_t i = 0; wanted && i < pairs.size(); i += 2) {
    const Key key(pairs[i]);
    store_timed(call, key, call.db.find(key), pairs[i + 1], expiry, options.untimed, /*announce_expiry_first=*/true);
  }
  call.reply.integer(wanted ? 1 : 0);
  return {};
}

Status getex(Call& call) {
  const Key key = call.args.key();
  const Options options = TRY(read_options(call.args, Grammar::kGetex));
  Record* record = TRY(call.db.find(key, ValueType::kString));
  if (record == nullptr) {
    call.reply.null();
    return {};
  }
  const Expiry expiry = TRY(options.expiry(call));
  call.reply.bulk(record->string());
  if (expiry) {
    expire_key(call, key, record, *expiry);
  } else if (options.untimed) {
    persist_key(call, key, record);
  }
  return {};
}

Status getdel(Call& call) {
  const Key key = call.args.key();
  const std::optional<std::string_view> value = TRY(call.db.string(key));
  call.reply.bulk_or_null(value);
  if (value) delete_key(call, key);
  return {};
}

Status delex(Call& call) {
  if (call.argv.size() != 2 && call.argv.size() != 4) return wrong_arity("delex");
  const Key key = call.args.key();
  const Record* record = call.db.find(key);
  bool wanted = record != nullptr;
  if (wanted && !call.args.done()) {
    if (record->type() != ValueType::kString)
      return error("ERR Key should be of string type if conditions are specified");
    const std::optional<Condition> condition = accept_comparison(call.args);
    if (!condition) return error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    wanted = TRY(condition->holds(record));
  }
  if (wanted) delete_key(call, key);
  call.reply.integer(wanted ? 1 : 0);
  return {};
}

Status digest(Call& call) {
  const std::optional<std::string_view> value = TRY(call.db.string(call.args.key()));
  value ? call.reply.bulk(digest_of(*value)) : call.reply.null();
  return {};
}

constexpr Flag kStores = Flag::kWrite | Flag::kDenyOom;
constexpr KeyRange kPairs{1, -1, 2};

constexpr Command kSetCommands[] = {
    {.name = "set",
     .arity = at_least(3),
     .flags = kStores,
     .keys = kOneKey,
     .access = "c",
     .acl = Acl::kString,
     .handler = set,
     .syntax = "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] "
               "[EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
     .summary = "Stores a string, replacing a value of any type."},
    {.name = "setnx",
     .arity = exactly(3),
     .flags = kStores | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = setnx,
     .syntax = "key value",
     .summary = "Stores a string if the key is absent."},
    {.name = "setex",
     .arity = exactly(4),
     .flags = kStores,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = setex<TimeUnit::kSeconds>,
     .syntax = "key seconds value",
     .summary = "Stores a string for some seconds."},
    {.name = "psetex",
     .arity = exactly(4),
     .flags = kStores,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = setex<TimeUnit::kMillis>,
     .syntax = "key milliseconds value",
     .summary = "Stores a string for some milliseconds."},
    {.name = "getset",
     .arity = exactly(3),
     .flags = kStores | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kString,
     .handler = getset,
     .syntax = "key value",
     .summary = "Stores a string and answers with the old one."},
    {.name = "mset",
     .arity = at_least(3),
     .flags = kStores,
     .keys = kPairs,
     .acl = Acl::kString,
     .handler = mset,
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings at once."},
    {.name = "msetnx",
     .arity = at_least(3),
     .flags = kStores,
     .keys = kPairs,
     .acl = Acl::kString,
     .handler = msetnx,
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings if all the keys are absent."},
    {.name = "msetex",
     .arity = at_least(4),
     .flags = kStores,
     .more_keys = counted_keys<1, 2>,
     .acl = Acl::kString,
     .handler = msetex,
     .syntax = "numkeys key value [key value ...] [NX | XX] "
               "[EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | KEEPTTL]",
     .summary = "Stores several strings with one condition and one expiry."},
    {.name = "getex",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kString,
     .handler = getex,
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST]",
     .summary = "Reads a string and changes its expiry."},
    {.name = "getdel",
     .arity = exactly(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kString,
     .handler = getdel,
     .syntax = "key",
     .summary = "Reads a string and deletes it."},
    {.name = "delex",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "c",
     .acl = Acl::kString,
     .handler = delex,
     .syntax = "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
     .summary = "Deletes a key if its value passes a comparison."},
    {.name = "digest",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kString,
     .handler = digest,
     .syntax = "key",
     .summary = "Hashes a string, for IFDEQ and IFDNE."},
};

}  // namespace

void add_string_set_commands(CommandTable& table) { table.add("string", kSetCommands); }

}  // namespace redoubt::server
