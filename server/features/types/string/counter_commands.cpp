// Strings as numbers.
#include <algorithm>
#include <cmath>
#include <limits>

#include "server/engine/command_table.h"
#include "server/engine/deadline.h"
#include "server/features/types/string/commands.h"

namespace redoubt::server {
namespace {

// What INCREX needs to know of the two kinds of number.
struct Integers {
  using Number = std::int64_t;
  using Wide = __int128;
  static constexpr std::string_view kNoun = "an integer or out of range";
  static constexpr std::string_view kEvent = "incrby";
  static std::optional<Number> parse(std::string_view text) { return parse_integer(text); }
  static std::string spell(Number value) { return std::to_string(value); }
  static void reply(resp::Writer& reply, Number value) { reply.integer(value); }
};

struct Floats {
  using Number = long double;
  using Wide = long double;
  static constexpr std::string_view kNoun = "a valid float";
  static constexpr std::string_view kEvent = "incrbyfloat";
  static std::optional<Number> parse(std::string_view text) { return parse_long_double(text); }
  static std::string spell(Number value) { return format_long_double(value); }
  static void reply(resp::Writer& reply, Number value) { reply.number(spell(value)); }
};

template <typename Kind>
Result<typename Kind::Number> read_number(std::optional<std::string_view> text, std::string_view what,
                                          typename Kind::Number absent = 0) {
  if (!text) return absent;
  if (const auto value = Kind::parse(*text)) return *value;
  return error("ERR {} is not {}", what, Kind::kNoun);
}

template <typename Kind>
Result<typename Kind::Number> stored_number(const Record* record) {
  return record == nullptr ? 0 : read_number<Kind>(record->string(), "value");
}

Status add(Call& call, const Key& key, std::int64_t increment) {
  Record* record = TRY(call.db.find(key, ValueType::kString));
  std::int64_t sum = 0;
  if (__builtin_add_overflow(TRY(stored_number<Integers>(record)), increment, &sum)) {
    return error("ERR increment or decrement would overflow");
  }
  call.db.update_string(key, record, IntegerText(sum));
  call.db.changed(key, Event::kString, "incrby");
  call.reply.integer(sum);
  return {};
}

Status incr(Call& call) { return add(call, call.args.key(), 1); }
Status decr(Call& call) { return add(call, call.args.key(), -1); }

Status incrby(Call& call) {
  const Key key = call.args.key();
  return add(call, key, TRY(call.args.integer()));
}

Status decrby(Call& call) {
  const Key key = call.args.key();
  const std::int64_t decrement = TRY(call.args.integer());
  if (decrement == std::numeric_limits<std::int64_t>::min()) return error("ERR decrement would overflow");
  return add(call, key, -decrement);
}

Status incrbyfloat(Call& call) {
  const Key key = call.args.key();
  Record* record = TRY(call.db.find(key, ValueType::kString));
  const long double stored = TRY(stored_number<Floats>(record));
  const long double sum = stored + TRY(read_number<Floats>(call.args.next(), "value"));
  if (!std::isfinite(sum)) return error("ERR increment would produce NaN or Infinity");
  const std::string text = format_long_double(sum);
  call.db.update_string(key, record, text);
  call.db.changed(key, Event::kString, "incrbyfloat");
  call.replicate({"SET", key.name, text, "KEEPTTL"});  // Another machine might round differently.
  call.reply.bulk(text);
  return {};
}

struct BoundedOptions {
  bool by_float = false;
  std::optional<std::string_view> increment;
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
  bool saturate = false;
  bool persist = false;
  bool only_if_untimed = false;
  std::optional<TimeUnit> unit;
  std::string_view amount;
};

template <typename Kind>
Status check_increment(std::string_view text) {
  if (!std::isinf(TRY(read_number<Kind>(text, "Increment")))) return {};
  return error("ERR BYFLOAT increment cannot be Infinity");
}

Result<BoundedOptions> read_bounded_options(Args& args) {
  BoundedOptions options;
  while (!args.done()) {
    const bool by_float = equals_ignore_case(args.peek(), "byfloat");
    if (!options.increment && (args.accept("byint", 1) || args.accept("byfloat", 1))) {
      options.by_float = by_float;
      options.increment = args.next();
      TRY(by_float ? check_increment<Floats>(*options.increment) : check_increment<Integers>(*options.increment));
    } else if (!options.lower && args.accept("lbound", 1)) {
      options.lower = args.next();
    } else if (!options.upper && args.accept("ubound", 1)) {
      options.upper = args.next();
    } else if (!options.saturate && args.accept("saturate")) {
      options.saturate = true;
    } else if (!options.only_if_untimed && !options.persist && args.accept("enx")) {
      options.only_if_untimed = true;
    } else if (!options.unit && !options.persist && !options.only_if_untimed && args.accept("persist")) {
      options.persist = true;
    } else {
      if (options.unit || options.persist || !(options.unit = time_unit_of(args.next()))) return syntax_error();
      options.amount = TRY(args.text());
    }
  }
  return options;
}

void store_bounded(Call& call, const Key& key, Record* record, std::string_view value, std::string_view event,
                   const BoundedOptions& options, Expiry deadline) {
  const Expiry old = record == nullptr ? Expiry() : record->expiry();
  if (old && options.only_if_untimed) deadline.reset();
  if (deadline && already_past(call, key, *deadline)) {
    if (record != nullptr) delete_key(call, key);
    return;
  }
  record = call.db.update_string(key, record, value);
  call.db.changed(key, Event::kString, event);
  if (deadline) {
    call.db.set_expiry(key, record, deadline);
    call.db.notify(key, Event::kGeneric, "expire");
    call.replicate({"SET", key.name, value, "PXAT", IntegerText(count_of(*deadline))});
    return;
  }
  call.replicate({"SET", key.name, value, "KEEPTTL"});
  if (options.persist) persist_key(call, key, record);
}

template <typename Kind>
Status add_within_bounds(Call& call, const Key& key, const BoundedOptions& options) {
  using Number = typename Kind::Number;
  using Wide = typename Kind::Wide;
  using Limits = std::numeric_limits<Number>;
  const Number increment = TRY(read_number<Kind>(options.increment, "Increment", 1));
  const Number lower = TRY(read_number<Kind>(options.lower, "LBOUND", Limits::lowest()));
  const Number upper = TRY(read_number<Kind>(options.upper, "UBOUND", Limits::max()));
  if (lower > upper) return error("ERR LBOUND can't be greater than UBOUND");
  if (options.only_if_untimed && !options.unit) return error("ERR ENX flag requires an expiration");
  const Expiry deadline = options.unit ? Expiry(TRY(read_deadline(call, options.amount, *options.unit))) : Expiry();

  Record* record = TRY(call.db.find(key, ValueType::kString));
  const Number old = TRY(stored_number<Kind>(record));
  if (std::isinf(old)) return error("ERR value cannot be Infinity");
  const Wide sum = Wide{old} + increment;
  const bool applies = options.saturate || (sum >= lower && sum <= upper);
  const Wide result = applies ? std::clamp<Wide>(sum, lower, upper) : old;
  const Wide applied = result - old;
  if (applied < Limits::lowest() || applied > Limits::max()) {
    return error("ERR applied increment would {}", options.by_float ? "be Infinity" : "overflow");
  }
  if (applies)
    store_bounded(call, key, record, Kind::spell(static_cast<Number>(result)), Kind::kEvent, options, deadline);
  call.reply.array(2);
  Kind::reply(call.reply, static_cast<Number>(result));
  Kind::reply(call.reply, static_cast<Number>(applied));
  return {};
}

Status increx(Call& call) {
  const Key key = call.args.key();
  const BoundedOptions options = TRY(read_bounded_options(call.args));
  return options.by_float ? add_within_bounds<Floats>(call, key, options)
                          : add_within_bounds<Integers>(call, key, options);
}

constexpr Command counter(std::string_view name, int arity, Status (*handler)(Call&), std::string_view syntax,
                          std::string_view summary) {
  return {.name = name,
          .arity = arity,
          .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
          .keys = kOneKey,
          .access = "b",
          .acl = Acl::kString,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

constexpr Command kCounterCommands[] = {
    counter("incr", exactly(2), incr, "key", "Adds one to an integer."),
    counter("decr", exactly(2), decr, "key", "Takes one from an integer."),
    counter("incrby", exactly(3), incrby, "key increment", "Adds to an integer."),
    counter("decrby", exactly(3), decrby, "key decrement", "Takes from an integer."),
    counter("incrbyfloat", exactly(3), incrbyfloat, "key increment", "Adds to a floating-point number."),
    counter("increx", at_least(2), increx,
            "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lower] [UBOUND upper] "
            "[EX seconds | PX milliseconds | EXAT unix-seconds | PXAT unix-milliseconds | PERSIST] [ENX]",
            "Adds to a number within bounds, and sets its expiry."),
};

}  // namespace

void add_counter_commands(CommandTable& table) { table.add("string", kCounterCommands); }

}  // namespace redoubt::server
