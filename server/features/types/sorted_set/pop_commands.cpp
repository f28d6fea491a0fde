// Commands that take from the ends of sorted sets. Those with several keys replicate as the plain pop that they made.
#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/sorted_set/commands.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

using enum Direction;

std::string_view pop_name(Direction from) { return from == kForward ? "zpopmin" : "zpopmax"; }

// Writes the names and scores, with no header. The set holds at least `count`.
void pop_into_reply(Call& call, const Key& key, SortedSet& set, Direction from, std::size_t count, bool nested) {
  const Range ranks = Range{0, set.size()}.take(count, from);
  set.for_each(ranks, from, [&](const Scored& member) {
    if (nested) call.reply.array(2);
    write_element(call.reply, member.name);
    call.reply.number(member.score);
  });
  set.erase(ranks);
  report_removal(call.db, key, set, Event::kSortedSet, pop_name(from));
}

template <Direction kFrom>
Status pop(Call& call) {
  const Key key = call.args.key();
  if (call.args.remaining() > 1) return syntax_error();
  const bool counted = !call.args.done();
  const std::size_t wanted = counted ? TRY(call.args.count()) : 1;
  SortedSet* const set = TRY(call.db.object<SortedSet>(key));
  const std::size_t count = set != nullptr ? std::min(wanted, set->size()) : 0;
  const bool nested = counted && call.reply.resp3();
  call.reply.array(nested ? count : 2 * count);
  if (count > 0) pop_into_reply(call, key, *set, kFrom, count, nested);
  return {};
}

// Pops from the first of the keys that exists, and says whether there was one. With no count, the reply is flat.
Result<bool> pop_first(Call& call, Argv keys, Direction from, std::optional<std::size_t> wanted) {
  for (const std::string_view name : keys) {
    const Key key(name);
    SortedSet* const set = TRY(call.db.object<SortedSet>(key));
    if (set == nullptr) continue;
    const std::size_t count = std::min(wanted.value_or(1), set->size());
    call.reply.array(wanted ? 2 : 3);
    call.reply.bulk(name);
    if (wanted) call.reply.array(count);
    pop_into_reply(call, key, *set, from, count, wanted.has_value());
    call.replicate({pop_name(from), name, IntegerText(static_cast<std::int64_t>(count))});
    return true;
  }
  return false;
}

template <Direction kFrom>
Status blocking_pop(Call& call) {
  const Argv keys = call.args.take(call.args.remaining() - 1);
  const Timeout timeout = TRY(to_timeout_from_seconds(call.args.next()));
  if (TRY(pop_first(call, keys, kFrom, std::nullopt))) return {};
  return block_or_give_up(call, keys, SortedSet::kType, timeout);
}

Status zmpop(Call& call) {
  const MultiPop pop = TRY(read_multi_pop(call.args, "min", "max"));
  if (!TRY(pop_first(call, pop.keys, pop.from, pop.count))) call.reply.null_array();
  return {};
}

Status bzmpop(Call& call) {
  const std::string_view seconds = call.args.next();
  const MultiPop pop = TRY(read_multi_pop(call.args, "min", "max"));
  const Timeout timeout = TRY(to_timeout_from_seconds(seconds));
  if (TRY(pop_first(call, pop.keys, pop.from, pop.count))) return {};
  return block_or_give_up(call, pop.keys, SortedSet::kType, timeout);
}

constexpr Command kPopCommands[] = {
    {.name = "zpopmin",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = pop<kForward>,
     .syntax = "key [count]",
     .summary = "Takes the members with the lowest scores."},
    {.name = "zpopmax",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = pop<kBackward>,
     .syntax = "key [count]",
     .summary = "Takes the members with the highest scores."},
    {.name = "bzpopmin",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kBlocking | Flag::kFast,
     .keys = {.first = 1, .last = -2, .step = 1},
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = blocking_pop<kForward>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the lowest member of the first sorted set that exists, or waits for one."},
    {.name = "bzpopmax",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kBlocking | Flag::kFast,
     .keys = {.first = 1, .last = -2, .step = 1},
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = blocking_pop<kBackward>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the highest member of the first sorted set that exists, or waits for one."},
    {.name = "zmpop",
     .arity = at_least(4),
     .flags = Flag::kWrite,
     .more_keys = counted_keys<1>,
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = zmpop,
     .syntax = "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Takes members from the first sorted set that exists."},
    {.name = "bzmpop",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kBlocking,
     .more_keys = counted_keys<2>,
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = bzmpop,
     .syntax = "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Like ZMPOP, but waits for a sorted set."},
};

}  // namespace

void add_sorted_set_pop_commands(CommandTable& table) { table.add("sorted-set", kPopCommands); }

}  // namespace redoubt::server
