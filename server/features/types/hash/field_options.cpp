#include "server/features/types/hash/field_options.h"

#include <algorithm>

#include "server/features/types/collection/replies.h"
#include "server/features/types/hash/hash.h"

namespace redoubt::server {
namespace {

using Condition = FieldOptions::Condition;

Error fields_repeated() { return error("ERR FIELDS keyword specified multiple times"); }
Error fields_missing() { return error("ERR missing FIELDS argument"); }
Error too_few_fields() { return error("ERR wrong number of arguments"); }
Error unknown_argument(const Args& args) { return error("ERR unknown argument: {}", args.peek()); }

Result<UnixMillis> read_deadline(Call& call, TimeForm form) {
  const std::int64_t amount = TRY(call.args.integer());
  if (amount < 0) return error("ERR invalid expire time, must be >= 0");
  const UnixMillis base = form.absolute ? UnixMillis() : call.db.now();
  if (amount > (Hash::kLatestDeadline - base).count() / form.millis_per_unit) {
    return invalid_expire_time(call.command.name);
  }
  return std::max(base + Millis(amount * form.millis_per_unit), Hash::kEarliestDeadline);
}

std::optional<TimeForm> accept_time_form(Args& args) {
  if (args.accept("ex")) return kSecondsFromNow;
  if (args.accept("px")) return kMillisFromNow;
  if (args.accept("exat")) return kUnixSeconds;
  if (args.accept("pxat")) return kUnixMillis;
  return std::nullopt;
}

std::optional<Condition> accept_condition(Args& args) {
  if (args.accept("nx")) return Condition::kNx;
  if (args.accept("xx")) return Condition::kXx;
  if (args.accept("gt")) return Condition::kGt;
  if (args.accept("lt")) return Condition::kLt;
  return std::nullopt;
}

Result<FieldOptions> read_get_or_set_options(Call& call, bool setting) {
  Args& args = call.args;
  FieldOptions options;
  const std::string_view timeless_word = setting ? "KEEPTTL" : "PERSIST";
  bool& timeless = setting ? options.keep_deadline : options.persist;
  const std::size_t words_per_field = setting ? 2 : 1;
  while (!args.done()) {
    if (args.accept("fields")) {
      if (!options.fields.empty()) return fields_repeated();
      if (args.done()) return wrong_arity(call.command.name);
      const std::size_t count = TRY(args.integer_in(1, INT32_MAX, "invalid number of fields"));
      if (count * words_per_field > args.remaining()) return too_few_fields();
      options.fields = args.take(count * words_per_field);
    } else if (const std::optional<TimeForm> form = accept_time_form(args); form || args.accept(timeless_word)) {
      if (options.deadline || timeless) {
        return error("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified", timeless_word);
      }
      if (form && args.done()) return error("ERR missing expire time");
      if (form) options.deadline = TRY(read_deadline(call, *form));
      timeless = !form;
    } else if (const bool only_new = setting && args.accept("fnx"); only_new || (setting && args.accept("fxx"))) {
      if (options.condition != Condition::kAlways)
        return error("ERR Only one of FXX or FNX arguments can be specified");
      options.condition = only_new ? Condition::kNx : Condition::kXx;
    } else {
      return unknown_argument(args);
    }
  }
  if (options.fields.empty()) return fields_missing();
  return options;
}

}  // namespace

Result<Argv> read_fields(Args& args) {
  if (!args.accept("fields")) return error("ERR Mandatory argument FIELDS is missing or not at the right position");
  const std::size_t count = TRY(args.integer_in(1, kLargestInteger, "Number of fields must be a positive integer"));
  if (count != args.remaining()) return error("ERR The `numfields` parameter must match the number of arguments");
  return args.rest();
}

Result<FieldOptions> read_expire_options(Call& call, TimeForm form) {
  Args& args = call.args;
  FieldOptions options{.deadline = TRY(read_deadline(call, form))};
  bool conflicting = false;
  while (!args.done()) {
    if (args.accept("fields")) {
      if (!options.fields.empty()) return fields_repeated();
      if (args.remaining() < 2) return error("ERR FIELDS requires at least numfields and one field argument");
      const std::size_t count = TRY(args.integer_in(1, INT32_MAX, "Parameter `numFields` should be greater than 0"));
      if (count > args.remaining()) return too_few_fields();
      options.fields = args.take(count);
    } else if (const std::optional<Condition> condition = accept_condition(args)) {
      conflicting |= options.condition != Condition::kAlways && options.condition != *condition;
      options.condition = *condition;
    } else {
      return unknown_argument(args);
    }
  }
  if (options.fields.empty()) return fields_missing();
  if (conflicting) return error("ERR Multiple condition flags specified");
  return options;
}

Result<FieldOptions> read_hgetex_options(Call& call) { return read_get_or_set_options(call, false); }
Result<FieldOptions> read_hsetex_options(Call& call) { return read_get_or_set_options(call, true); }

}  // namespace redoubt::server
