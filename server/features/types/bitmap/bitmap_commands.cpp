#include "server/features/types/bitmap/bitmap_commands.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <memory>

#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/command_table.h"
#include "server/features/types/bitmap/bits.h"

namespace redoubt::server {
namespace {

std::string_view bytes_of(const Record* record) { return record ? record->string() : std::string_view(); }

// With a field's width, "#n" means the nth such field.
Result<std::uint64_t> to_bit_offset(const Call& call, std::string_view text, int width = 0) {
  const bool in_fields = width > 0 && text.starts_with('#');
  std::int64_t offset = parse_integer(text.substr(in_fields ? 1 : 0)).value_or(-1);
  const bool overflowed = in_fields && __builtin_mul_overflow(offset, width, &offset);
  const bool too_far = !call.is_replayed() && static_cast<std::size_t>(offset / 8) >= call.longest_string();
  if (overflowed || offset < 0 || too_far) return error("ERR bit offset is not an integer or out of range");
  return static_cast<std::uint64_t>(offset);
}

Status setbit(Call& call) {
  const Key key = call.args.key();
  const std::uint64_t offset = TRY(to_bit_offset(call, call.args.next()));
  const bool value = TRY(call.args.integer_in(0, 1, "bit is not an integer or out of range"));
  Record* const record = TRY(call.db.find(key, ValueType::kString));
  const std::string_view bytes = bytes_of(record);
  const bool before = bits::get(bytes, offset);
  if (before != value || offset / 8 >= bytes.size()) {
    bits::set(call.db.edit_string(key, record, std::max(bytes.size(), offset / 8 + 1)), offset, value);
    call.db.changed(key, Event::kString, "setbit");
  }
  call.reply.integer(before);
  return {};
}

Status getbit(Call& call) {
  const Key key = call.args.key();
  const std::uint64_t offset = TRY(to_bit_offset(call, call.args.next()));
  call.reply.integer(bits::get(TRY(call.db.string(key)).value_or(""), offset));
  return {};
}

// Positions as a client gives them: negative ones count from the end.
struct Span {
  std::int64_t first = 0;
  std::int64_t last = -1;
  bool in_bits = false;

  Status read_unit(std::string_view word) {
    in_bits = equals_ignore_case(word, "bit");
    return in_bits || equals_ignore_case(word, "byte") ? Status() : syntax_error();
  }

  std::optional<bits::Range> within(std::string_view bytes) const {
    const auto size = static_cast<std::int64_t>(bytes.size()) * (in_bits ? 8 : 1);
    const auto resolve = [size](std::int64_t at) { return at < 0 ? std::max<std::int64_t>(size + at, 0) : at; };
    const std::int64_t from = resolve(first);
    const std::int64_t to = std::min(resolve(last), size - 1);
    if (from > to) return std::nullopt;
    const std::uint64_t unit = in_bits ? 1 : 8;
    return bits::Range{from * unit, (to + 1) * unit - 1};
  }
};

Status bitcount(Call& call) {
  const Key key = call.args.key();
  if (call.args.remaining() == 1 || call.args.remaining() > 3) return syntax_error();
  Span span;
  if (!call.args.done()) {
    span.first = TRY(call.args.integer());
    span.last = TRY(call.args.integer());
  }
  if (!call.args.done()) TRY(span.read_unit(call.args.next()));
  const std::string_view bytes = TRY(call.db.string(key)).value_or("");
  const auto range = span.last < span.first && span.first < 0 ? std::nullopt : span.within(bytes);
  call.reply.integer(range ? static_cast<std::int64_t>(bits::count(bytes, *range)) : 0);
  return {};
}

Status bitpos(Call& call) {
  const Key key = call.args.key();
  const std::int64_t bit = TRY(call.args.integer());
  if (bit != 0 && bit != 1) return error("ERR The bit argument must be 1 or 0.");
  const std::size_t given = call.args.remaining();
  if (given > 3) return syntax_error();
  Span span;
  if (given >= 1) span.first = TRY(call.args.integer());
  if (given == 3) TRY(span.read_unit(call.argv.back()));
  if (given >= 2) span.last = TRY(call.args.integer());

  const std::optional<std::string_view> bytes = TRY(call.db.string(key));
  const auto range = bytes ? span.within(*bytes) : std::nullopt;
  std::optional<std::uint64_t> found = range ? bits::find(*bytes, *range, bit) : std::nullopt;
  // With no end given, zeros follow the string.
  if (!found && bit == 0 && (!bytes || (range && given < 2))) found = bytes ? range->last + 1 : 0;
  call.reply.integer(found ? static_cast<std::int64_t>(*found) : -1);
  return {};
}

Result<bits::Operation> read_operation(Args& args) {
  using enum bits::Operation;
  constexpr std::pair<std::string_view, bits::Operation> kOperations[] = {
      {"AND", kAnd},   {"OR", kOr},       {"XOR", kXor},     {"NOT", kNot},
      {"DIFF", kDiff}, {"DIFF1", kDiff1}, {"ANDOR", kAndOr}, {"ONE", kOne}};
  for (const auto& [name, operation] : kOperations) {
    if (!args.accept(name)) continue;
    const bool one_source = args.remaining() == 2;
    if (operation == kNot && !one_source) return error("ERR BITOP NOT must be called with a single source key.");
    if ((operation == kDiff || operation == kDiff1 || operation == kAndOr) && one_source) {
      return error("ERR BITOP {} must be called with at least two source keys.", name);
    }
    return operation;
  }
  return syntax_error();
}

Status bitop(Call& call) {
  const bits::Operation operation = TRY(read_operation(call.args));
  const Key destination = call.args.key();
  std::vector<std::string_view> sources;
  std::size_t size = 0;
  while (!call.args.done()) {
    sources.push_back(TRY(call.db.string(call.args.key())).value_or(""));
    size = std::max(size, sources.back().size());
  }
  if (size > 0) {
    const auto result = std::make_unique_for_overwrite<char[]>(size);
    bits::combine(operation, sources, {result.get(), size});
    call.db.put_string(destination, {result.get(), size});
    call.db.changed(destination, Event::kString, "set");
  } else if (call.db.erase(destination)) {
    call.db.changed(destination, Event::kGeneric, "del");
  }
  call.reply.integer(static_cast<std::int64_t>(size));
  return {};
}

struct FieldStep {
  enum class Action { kGet, kSet, kIncrement };
  Action action;
  bits::Field field;
  std::int64_t operand;
  bits::Overflow overflow;
};
using FieldSteps = absl::InlinedVector<FieldStep, 8>;

Result<bits::Field> read_field(Call& call) {
  const std::string_view type = call.args.next();
  const bool is_signed = type.starts_with('i');
  const std::int64_t width = is_signed || type.starts_with('u') ? parse_integer(type.substr(1)).value_or(0) : 0;
  if (width < 1 || width > (is_signed ? 64 : 63)) {
    return error("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.");
  }
  const int bits = static_cast<int>(width);
  return bits::Field{TRY(to_bit_offset(call, call.args.next(), bits)), bits, is_signed};
}

Result<bits::Overflow> read_overflow(Args& args) {
  if (args.accept("wrap")) return bits::Overflow::kWrap;
  if (args.accept("sat")) return bits::Overflow::kSaturate;
  if (args.accept("fail")) return bits::Overflow::kFail;
  return error("ERR Invalid OVERFLOW type specified");
}

Result<FieldSteps> read_field_steps(Call& call) {
  using enum FieldStep::Action;
  FieldSteps steps;
  bits::Overflow overflow = bits::Overflow::kWrap;
  for (Args& args = call.args; !args.done();) {
    if (args.accept("overflow", 1)) {
      overflow = TRY(read_overflow(args));
    } else if (args.accept("get", 2)) {
      steps.push_back({kGet, TRY(read_field(call))});
    } else if (const bool sets = args.accept("set", 3); sets || args.accept("incrby", 3)) {
      const bits::Field field = TRY(read_field(call));
      steps.push_back({sets ? kSet : kIncrement, field, TRY(args.integer()), overflow});
    } else {
      return syntax_error();
    }
  }
  return steps;
}

// Returns whether the field was written, in a string that grew or with a new value.
bool write_field(const FieldStep& step, std::span<char> bytes, bool grew, resp::Writer& reply) {
  const std::int64_t before = step.field.read({bytes.data(), bytes.size()});
  const bool increments = step.action == FieldStep::Action::kIncrement;
  __int128 wanted = step.operand;
  if (increments) wanted += before;
  // An unsigned field takes a negative value as the huge one with the same bits.
  if (!increments && !step.field.is_signed) wanted = static_cast<std::uint64_t>(step.operand);
  const std::optional<std::int64_t> after = step.field.fit(wanted, step.overflow);
  if (!after) return reply.null(), false;
  step.field.write(bytes, *after);
  reply.integer(increments ? *after : before);
  return grew || *after != before;
}

Status bitfield(Call& call) {
  const Key key = call.args.key();
  const FieldSteps steps = TRY(read_field_steps(call));
  std::size_t needed = 0;
  for (const FieldStep& step : steps) {
    if (step.action != FieldStep::Action::kGet) needed = std::max(needed, step.field.bytes_needed());
  }
  if (needed > 0 && !call.command.has(Flag::kWrite)) return error("ERR BITFIELD_RO only supports the GET subcommand");

  Record* const record = TRY(call.db.find(key, ValueType::kString));
  std::string_view bytes = bytes_of(record);
  const bool grew = needed > bytes.size();
  bool written = false;
  std::span<char> editable;
  if (needed > 0) {
    editable = call.db.edit_string(key, record, std::max(needed, bytes.size()));
    bytes = {editable.data(), editable.size()};
  }
  call.reply.array(steps.size());
  for (const FieldStep& step : steps) {
    if (step.action == FieldStep::Action::kGet) {
      call.reply.integer(step.field.read(bytes));
    } else {
      written |= write_field(step, editable, grew, call.reply);
    }
  }
  if (written || grew) call.db.modified(key);
  if (written) call.db.notify(key, Event::kString, "setbit");
  return {};
}

constexpr Flag kGrows = Flag::kWrite | Flag::kDenyOom;

constexpr Command kCommands[] = {
    {.name = "bitcount",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kBitmap,
     .handler = bitcount,
     .syntax = "key [start end [BYTE | BIT]]",
     .summary = "Counts the bits that are set."},
    {.name = "bitfield",
     .arity = at_least(2),
     .flags = kGrows,
     .keys = kOneKey,
     .access = "f",
     .acl = Acl::kBitmap,
     .handler = bitfield,
     .syntax = "key [GET encoding offset | OVERFLOW <WRAP | SAT | FAIL> | SET encoding offset value | INCRBY encoding "
               "offset increment ...]",
     .summary = "Reads, sets and increments integers of any width inside a string."},
    {.name = "bitfield_ro",
     .arity = at_least(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kBitmap,
     .handler = bitfield,
     .syntax = "key [GET encoding offset ...]",
     .summary = "Reads integers of any width inside a string."},
    {.name = "bitop",
     .arity = at_least(4),
     .flags = kGrows,
     .keys = {2, -1, 1},
     .access = "wr",
     .acl = Acl::kBitmap,
     .handler = bitop,
     .syntax = "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
     .summary = "Combines strings bit by bit, and stores the result."},
    {.name = "bitpos",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kBitmap,
     .handler = bitpos,
     .syntax = "key bit [start [end [BYTE | BIT]]]",
     .summary = "Finds the first bit with a value."},
    {.name = "getbit",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kBitmap,
     .handler = getbit,
     .syntax = "key offset",
     .summary = "Returns one bit."},
    {.name = "setbit",
     .arity = exactly(4),
     .flags = kGrows,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kBitmap,
     .handler = setbit,
     .syntax = "key offset value",
     .summary = "Sets or clears one bit, and returns its old value."},
};

}  // namespace

void add_bitmap_commands(CommandTable& table) { table.add("bitmap", kCommands); }

}  // namespace redoubt::server
