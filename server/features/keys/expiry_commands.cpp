// Setting and reading keys' expiry.
#include <algorithm>

#include "server/engine/command_table.h"
#include "server/engine/deadline.h"
#include "server/features/keys/commands.h"

namespace redoubt::server {
namespace {

struct Conditions {
  bool untimed = false;
  bool timed = false;
  bool later = false;
  bool earlier = false;

  // No expiry counts as later than any.
  bool allow(Expiry old, UnixMillis wanted) const {
    if (!old) return !timed && !later;
    return !untimed && (!later || wanted > *old) && (!earlier || wanted < *old);
  }
};

Result<Conditions> read_conditions(Args& args) {
  Conditions wants;
  while (!args.done()) {
    bool* const flag = args.accept("nx")   ? &wants.untimed
                       : args.accept("xx") ? &wants.timed
                       : args.accept("gt") ? &wants.later
                       : args.accept("lt") ? &wants.earlier
                                           : nullptr;
    if (flag == nullptr) return error("ERR Unsupported option {}", args.next());
    *flag = true;
  }
  if (wants.untimed && (wants.timed || wants.later || wants.earlier)) {
    return error("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (wants.later && wants.earlier) return error("ERR GT and LT options at the same time are not compatible");
  return wants;
}

template <TimeUnit kUnit>
Status expire(Call& call) {
  const Key key = call.args.key();
  const std::string_view amount = call.args.next();
  const Conditions conditions = TRY(read_conditions(call.args));
  const Expiry deadline = to_deadline(TRY(to_integer(amount)), kUnit, call.db.now());
  if (!deadline) return invalid_expire_time(call.command.name);
  Record* record = call.db.find(key);
  const bool applies = record != nullptr && conditions.allow(record->expiry(), *deadline);
  if (applies) expire_key(call, key, record, *deadline);
  call.reply.integer(applies ? 1 : 0);
  return {};
}

template <TimeUnit kUnit>
Status ttl(Call& call) {
  const Record* record = call.db.peek(call.args.key());
  if (record == nullptr || !record->expiry()) {
    call.reply.integer(record == nullptr ? -2 : -1);
    return {};
  }
  constexpr bool kRelative = kUnit == TimeUnit::kSeconds || kUnit == TimeUnit::kMillis;
  constexpr bool kSeconds = kUnit == TimeUnit::kSeconds || kUnit == TimeUnit::kUnixSeconds;
  const std::int64_t since = kRelative ? count_of(call.db.now()) : 0;
  const std::int64_t millis = std::max(count_of(*record->expiry()), since) - since;
  call.reply.integer(kSeconds ? millis / 1000 + (millis % 1000 >= 500 ? 1 : 0) : millis);
  return {};
}

Status persist(Call& call) {
  const Key key = call.args.key();
  Record* record = call.db.find(key);
  call.reply.integer(record != nullptr && persist_key(call, key, record) ? 1 : 0);
  return {};
}

constexpr Command setter(std::string_view name, Status (*handler)(Call&), std::string_view syntax,
                         std::string_view summary) {
  return {.name = name,
          .arity = at_least(3),
          .flags = Flag::kWrite | Flag::kFast,
          .keys = kOneKey,
          .acl = Acl::kKeyspace,
          .handler = handler,
          .syntax = syntax,
          .summary = summary};
}

constexpr Command getter(std::string_view name, Status (*handler)(Call&), std::string_view summary) {
  return {.name = name,
          .arity = exactly(2),
          .flags = Flag::kReadOnly | Flag::kFast,
          .keys = kOneKey,
          .acl = Acl::kKeyspace,
          .handler = handler,
          .syntax = "key",
          .summary = summary};
}

constexpr Command kExpiryCommands[] = {
    setter("expire", expire<TimeUnit::kSeconds>, "key seconds [NX | XX | GT | LT]",
           "Makes a key expire in some seconds."),
    setter("pexpire", expire<TimeUnit::kMillis>, "key milliseconds [NX | XX | GT | LT]",
           "Makes a key expire in some milliseconds."),
    setter("expireat", expire<TimeUnit::kUnixSeconds>, "key unix-seconds [NX | XX | GT | LT]",
           "Makes a key expire at a Unix time."),
    setter("pexpireat", expire<TimeUnit::kUnixMillis>, "key unix-milliseconds [NX | XX | GT | LT]",
           "Makes a key expire at a Unix time in milliseconds."),
    getter("ttl", ttl<TimeUnit::kSeconds>, "Tells the seconds that a key has left."),
    getter("pttl", ttl<TimeUnit::kMillis>, "Tells the milliseconds that a key has left."),
    getter("expiretime", ttl<TimeUnit::kUnixSeconds>, "Tells the Unix time at which a key expires."),
    getter("pexpiretime", ttl<TimeUnit::kUnixMillis>, "Tells the Unix time, in milliseconds, at which a key expires."),
    {.name = "persist",
     .arity = exactly(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kKeyspace,
     .handler = persist,
     .syntax = "key",
     .summary = "Removes a key's expiry."},
};

}  // namespace

void add_expiry_commands(CommandTable& table) { table.add("generic", kExpiryCommands); }

}  // namespace redoubt::server
