#include "server/engine/command_table.h"
#include "server/features/types/sorted_set/algebra.h"
#include "server/features/types/sorted_set/commands.h"
#include "server/features/types/sorted_set/scoring.h"

namespace redoubt::server {
namespace {

enum class Operation : std::uint8_t { kUnion, kIntersection, kDifference };
using enum Operation;

Result<Operands> read_operands(Call& call) {
  const std::int64_t count = TRY(call.args.integer());
  if (count < 1) return error("ERR at least 1 input key is needed for '{}' command", call.command.name);
  if (static_cast<std::size_t>(count) > call.args.remaining()) return syntax_error();
  Operands operands;
  for (const std::string_view name : call.args.take(count)) {
    const Record* const record = call.db.find(Key(name));
    if (record != nullptr && record->type() != ValueType::kSet && record->type() != ValueType::kSortedSet) {
      return wrong_type();
    }
    operands.push_back({record != nullptr ? record->object() : nullptr});
  }
  return operands;
}

Result<Aggregate> read_aggregate(Args& args) {
  if (args.accept("sum")) return Aggregate::kSum;
  if (args.accept("min")) return Aggregate::kMin;
  if (args.accept("max")) return Aggregate::kMax;
  if (args.accept("count")) return Aggregate::kCount;
  return syntax_error();
}

// WITHSCORES is allowed only if there is somewhere to note it.
Result<std::unique_ptr<SortedSet>> compute(Call& call, Operation operation, bool* with_scores) {
  Args& args = call.args;
  Operands operands = TRY(read_operands(call));
  Aggregate aggregate = Aggregate::kSum;
  while (!args.done()) {
    if (operation != kDifference && args.accept("weights", operands.size())) {
      for (Operand& operand : operands) operand.weight = TRY(args.number("weight value is not a float"));
    } else if (operation != kDifference && args.accept("aggregate", 1)) {
      aggregate = TRY(read_aggregate(args));
    } else if (with_scores != nullptr && args.accept("withscores")) {
      *with_scores = true;
    } else {
      return syntax_error();
    }
  }
  if (operation == kDifference) return difference_of(operands);
  return (operation == kUnion ? union_of : intersection_of)(std::move(operands), aggregate);
}

template <Operation kOperation>
Status reply_with(Call& call) {
  bool with_scores = false;
  const std::unique_ptr<SortedSet> result = TRY(compute(call, kOperation, &with_scores));
  reply_members(call, *result, {0, result->size()}, Direction::kForward, with_scores);
  return {};
}

template <Operation kOperation>
Status store(Call& call) {
  const Key destination = call.args.key();
  return store_result(call, destination, TRY(compute(call, kOperation, nullptr)), Event::kSortedSet, call.command.name);
}

Status zintercard(Call& call) {
  Operands operands = TRY(read_operands(call));
  const std::size_t limit = TRY(read_cardinality_limit(call.args));
  return reply_count(call, count_intersection(std::move(operands), limit));
}

constexpr Command kAlgebraCommands[] = {
    {.name = "zunion",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSortedSet,
     .handler = reply_with<kUnion>,
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]",
     .summary = "Lists the members that are in any of the sorted sets."},
    {.name = "zinter",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSortedSet,
     .handler = reply_with<kIntersection>,
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] [WITHSCORES]",
     .summary = "Lists the members that are in every one of the sorted sets."},
    {.name = "zdiff",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSortedSet,
     .handler = reply_with<kDifference>,
     .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Lists the members of the first sorted set that are in none of the others."},
    {.name = "zunionstore",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = counted_keys<2>,
     .access = "wr",
     .acl = Acl::kSortedSet,
     .handler = store<kUnion>,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]",
     .summary = "Stores the result of ZUNION."},
    {.name = "zinterstore",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = counted_keys<2>,
     .access = "wr",
     .acl = Acl::kSortedSet,
     .handler = store<kIntersection>,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]",
     .summary = "Stores the result of ZINTER."},
    {.name = "zdiffstore",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .more_keys = counted_keys<2>,
     .access = "wr",
     .acl = Acl::kSortedSet,
     .handler = store<kDifference>,
     .syntax = "destination numkeys key [key ...]",
     .summary = "Stores the result of ZDIFF."},
    {.name = "zintercard",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSortedSet,
     .handler = zintercard,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every one of the sorted sets."},
};

}  // namespace

void add_sorted_set_algebra_commands(CommandTable& table) { table.add("sorted-set", kAlgebraCommands); }

}  // namespace redoubt::server
