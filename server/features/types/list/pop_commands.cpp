// Commands that take from the ends of lists. The blocking ones replicate as the plain pop or move that they made.
#include <algorithm>

#include "server/data/codecs/codec.h"
#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/list/commands.h"
#include "server/features/types/list/list.h"

namespace redoubt::server {
namespace {

using enum Direction;

std::string_view pop_name(Direction from) { return from == kForward ? "lpop" : "rpop"; }
std::string_view push_name(Direction to) { return to == kForward ? "lpush" : "rpush"; }
std::string_view end_name(Direction end) { return end == kForward ? "LEFT" : "RIGHT"; }

// Writes the elements, with no header. The list holds at least `count`.
void pop_into_reply(Call& call, const Key& key, List& list, Direction from, std::size_t count) {
  const Range range = Range{0, list.size()}.take(count, from);
  list.for_each(range, from, [&](Element element) {
    write_element(call.reply, element);
    return true;
  });
  list.erase(range);
  report_removal(call.db, key, list, Event::kList, pop_name(from));
}

template <Direction kFrom>
Status pop(Call& call) {
  const Key key = call.args.key();
  if (call.args.remaining() > 1) return wrong_arity(call.command.name);
  const bool counted = !call.args.done();
  const std::size_t wanted = counted ? TRY(call.args.count()) : 1;
  List* const list = TRY(call.db.object<List>(key));
  if (list == nullptr) {
    counted ? call.reply.null_array() : call.reply.null();
    return {};
  }
  const std::size_t count = std::min(wanted, list->size());
  if (counted) call.reply.array(count);
  if (count > 0) pop_into_reply(call, key, *list, kFrom, count);
  return {};
}

// Pops from the first of the keys that exists, and says whether there was one. With no count, pops one bare element.
Result<bool> pop_first(Call& call, Argv keys, Direction from, std::optional<std::size_t> wanted) {
  for (const std::string_view name : keys) {
    const Key key(name);
    List* const list = TRY(call.db.object<List>(key));
    if (list == nullptr) continue;
    const std::size_t count = std::min(wanted.value_or(1), list->size());
    call.reply.array(2);
    call.reply.bulk(name);
    if (wanted) call.reply.array(count);
    pop_into_reply(call, key, *list, from, count);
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
  return block_or_give_up(call, keys, List::kType, timeout);
}

Status lmpop(Call& call) {
  const MultiPop pop = TRY(read_multi_pop(call.args, "left", "right"));
  if (!TRY(pop_first(call, pop.keys, pop.from, pop.count))) call.reply.null_array();
  return {};
}

Status blmpop(Call& call) {
  const std::string_view seconds = call.args.next();
  const MultiPop pop = TRY(read_multi_pop(call.args, "left", "right"));
  const Timeout timeout = TRY(to_timeout_from_seconds(seconds));
  if (TRY(pop_first(call, pop.keys, pop.from, pop.count))) return {};
  return block_or_give_up(call, pop.keys, List::kType, timeout);
}

template <bool kNamesEnds, bool kBlocks>
Status move_element(Call& call) {
  const Key source_key = call.args.key();
  const Key target_key = call.args.key();
  const Direction from = kNamesEnds ? TRY(read_end(call.args, "left", "right")) : kBackward;
  const Direction to = kNamesEnds ? TRY(read_end(call.args, "left", "right")) : kForward;
  const Timeout timeout = kBlocks ? TRY(to_timeout_from_seconds(call.args.next())) : std::nullopt;
  List* const source = TRY(call.db.object<List>(source_key));
  if (source == nullptr) {
    if (!kBlocks || !call.may_block()) return reply_null(call);
    return call.block({.keys = call.argv.subspan(1, 1), .type = List::kType, .timeout = timeout});
  }
  List* const target = TRY(call.db.object_or_create<List>(target_key));

  std::string element;
  const Range end = Range{0, source->size()}.take(1, from);
  source->for_each(end, from, [&](Element found) {
    element = found.text();
    return true;
  });
  source->erase(end);
  target->push(to, element);
  call.db.changed(target_key, Event::kList, push_name(to));
  report_removal(call.db, source_key, *source, Event::kList, pop_name(from));
  if (kBlocks) call.replicate({"LMOVE", source_key.name, target_key.name, end_name(from), end_name(to)});
  call.reply.bulk(element);
  return {};
}

// "[<COUNT count | EXACTLY count> <OBO | BULK>]".
struct MoveAmount {
  std::size_t least = 1;
  std::size_t most = 1;
  bool keeps_order = false;
};

Result<MoveAmount> read_move_amount(Args& args) {
  if (args.done()) return MoveAmount{};
  if (args.remaining() != 3) return syntax_error();
  const bool is_exact = args.accept("exactly");
  if (!is_exact && !args.accept("count")) return syntax_error();
  const std::size_t count = TRY(args.integer_in(1, kLargestInteger, "count should be greater than 0"));
  const bool keeps_order = args.accept("bulk");
  if (!keeps_order && !args.accept("obo")) return syntax_error();
  return MoveAmount{is_exact ? count : 1, count, keeps_order};
}

void replicate_pushes(Call& call, const Key& key, Direction to, const std::vector<std::string>& elements) {
  const auto emit = [&](Argv push) { call.replicate(push); };
  CommandBatch batch(emit, {push_name(to), key.name});
  for (const std::string& element : elements) batch.add({element});
}

// Replicas of Redis 8.8 and of release 0.1.0 lack this command, so they get a pop and pushes.
template <bool kBlocks>
Status move_elements(Call& call) {
  const Key source_key = call.args.key();
  const Key target_key = call.args.key();
  const Direction from = TRY(read_end(call.args, "left", "right"));
  const Direction to = TRY(read_end(call.args, "left", "right"));
  const Timeout timeout = kBlocks ? TRY(to_timeout_from_seconds(call.args.next())) : std::nullopt;
  const MoveAmount amount = TRY(read_move_amount(call.args));
  List* const source = TRY(call.db.object<List>(source_key));
  if (source == nullptr || source->size() < amount.least) {
    if (kBlocks) return block_or_give_up(call, call.argv.subspan(1, 1), List::kType, timeout);
    call.reply.null_array();
    return {};
  }
  List* const target = TRY(call.db.object_or_create<List>(target_key));

  const std::size_t count = std::min(amount.most, source->size());
  const Range range = Range{0, source->size()}.take(count, from);
  std::vector<std::string> elements;  // In the order of pushing.
  const Direction keeping_order = to == kForward ? kBackward : kForward;
  source->for_each(range, amount.keeps_order ? keeping_order : from, [&](Element element) {
    elements.push_back(element.string());
    return true;
  });
  source->erase(range);
  // A pop that emptied the list would delete the key on a replica, and its expiry with it.
  const bool is_refilled = source == target && source->empty();
  for (const std::string& element : elements) target->push(to, element);
  call.db.changed(target_key, Event::kList, push_name(to));
  report_removal(call.db, source_key, *source, Event::kList, pop_name(from));

  const IntegerText popped(static_cast<std::int64_t>(count));
  if (!is_refilled) call.replicate({pop_name(from), source_key.name, popped});
  replicate_pushes(call, target_key, to, elements);
  if (is_refilled) call.replicate({pop_name(keeping_order), source_key.name, popped});

  if (to == kForward) std::ranges::reverse(elements);
  call.reply.bulks(elements);
  return {};
}

constexpr Command kPopCommands[] = {
    {.name = "lpop",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kList,
     .handler = pop<kForward>,
     .syntax = "key [count]",
     .summary = "Takes elements from the head of a list."},
    {.name = "rpop",
     .arity = at_least(2),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .access = "b",
     .acl = Acl::kList,
     .handler = pop<kBackward>,
     .syntax = "key [count]",
     .summary = "Takes elements from the tail of a list."},
    {.name = "blpop",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kBlocking,
     .keys = {.first = 1, .last = -2, .step = 1},
     .access = "b",
     .acl = Acl::kList,
     .handler = blocking_pop<kForward>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the head of the first list that exists, or waits for one."},
    {.name = "brpop",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kBlocking,
     .keys = {.first = 1, .last = -2, .step = 1},
     .access = "b",
     .acl = Acl::kList,
     .handler = blocking_pop<kBackward>,
     .syntax = "key [key ...] timeout",
     .summary = "Takes the tail of the first list that exists, or waits for one."},
    {.name = "lmpop",
     .arity = at_least(4),
     .flags = Flag::kWrite,
     .more_keys = counted_keys<1>,
     .access = "b",
     .acl = Acl::kList,
     .handler = lmpop,
     .syntax = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Takes elements from the first list that exists."},
    {.name = "blmpop",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kBlocking,
     .more_keys = counted_keys<2>,
     .access = "b",
     .acl = Acl::kList,
     .handler = blmpop,
     .syntax = "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Like LMPOP, but waits for a list."},
    {.name = "lmove",
     .arity = exactly(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_element<true, false>,
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
     .summary = "Moves an element from an end of one list to an end of another."},
    {.name = "blmove",
     .arity = exactly(6),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kBlocking,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_element<true, true>,
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
     .summary = "Like LMOVE, but waits for an element."},
    {.name = "lmovem",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_elements<false>,
     .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT> [<COUNT count | EXACTLY exactly> <OBO | BULK>]",
     .summary = "Moves several elements from an end of one list to an end of another."},
    {.name = "blmovem",
     .arity = at_least(6),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kBlocking,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_elements<true>,
     .syntax =
         "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout [<COUNT count | EXACTLY exactly> <OBO | BULK>]",
     .summary = "Like LMOVEM, but waits for enough elements."},
    {.name = "rpoplpush",
     .arity = exactly(3),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_element<false, false>,
     .syntax = "source destination",
     .summary = "An older form of LMOVE, from tail to head."},
    {.name = "brpoplpush",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kBlocking,
     .keys = kTwoKeys,
     .access = "bw",
     .acl = Acl::kList,
     .handler = move_element<false, true>,
     .syntax = "source destination timeout",
     .summary = "An older form of BLMOVE, from tail to head."},
};

}  // namespace

void add_list_pop_commands(CommandTable& table) { table.add("list", kPopCommands); }

}  // namespace redoubt::server
