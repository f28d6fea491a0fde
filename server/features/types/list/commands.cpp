#include "server/features/types/list/commands.h"

#include "server/engine/registry.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/list/codec.h"
#include "server/features/types/list/list.h"

namespace redoubt::server {
namespace {

using enum Direction;

template <Direction kFrom, bool kCreates>
Status push(Call& call) {
  const Key key = call.args.key();
  List* const list = TRY(kCreates ? call.db.object_or_create<List>(key) : call.db.object<List>(key));
  if (list == nullptr) return reply_count(call, 0);
  for (const std::string_view element : call.args.rest()) list->push(kFrom, element);
  call.db.changed(key, Event::kList, kFrom == kForward ? "lpush" : "rpush");
  return reply_count(call, list->size());
}

std::optional<std::size_t> position_of(std::int64_t index, const List& list) {
  const auto position = static_cast<std::size_t>(index) + (index < 0 ? list.size() : 0);
  return position < list.size() ? std::optional(position) : std::nullopt;
}

void write_elements(Call& call, const List& list, Range range) {
  list.for_each(range, kForward, [&](Element element) {
    write_element(call.reply, element);
    return true;
  });
}

Status lindex(Call& call) {
  const List* const list = TRY(call.db.object<List>(call.args.key()));
  if (list == nullptr) return reply_null(call);
  const std::optional<std::size_t> position = position_of(TRY(call.args.integer()), *list);
  position ? write_elements(call, *list, {*position, 1}) : call.reply.null();
  return {};
}

Status lset(Call& call) {
  const Key key = call.args.key();
  List* const list = TRY(call.db.object<List>(key));
  if (list == nullptr) return no_such_key();
  const std::optional<std::size_t> position = position_of(TRY(call.args.integer()), *list);
  if (!position) return error("ERR index out of range");
  list->replace(*position, call.args.next());
  call.db.changed(key, Event::kList, "lset");
  call.reply.ok();
  return {};
}

Status lrange(Call& call) {
  const Key key = call.args.key();
  const std::int64_t start = TRY(call.args.integer());
  const std::int64_t stop = TRY(call.args.integer());
  const List* const list = TRY(call.db.object<List>(key));
  if (list == nullptr) return reply_empty_array(call);
  const Range range = Range::of_indexes(start, stop, list->size());
  call.reply.array(range.count);
  write_elements(call, *list, range);
  return {};
}

Status ltrim(Call& call) {
  const Key key = call.args.key();
  const std::int64_t start = TRY(call.args.integer());
  const std::int64_t stop = TRY(call.args.integer());
  if (List* const list = TRY(call.db.object<List>(key))) {
    const Range kept = Range::of_indexes(start, stop, list->size());
    list->erase(Range::between(kept.end(), list->size()));
    list->erase({0, kept.first});
    report_removal(call.db, key, *list, Event::kList, "ltrim");
  }
  call.reply.ok();
  return {};
}

// Visits the position of each match among the `most` elements nearest one end, for as long as the visitor says.
void find_matches(const List& list, std::string_view text, std::size_t most, Direction from,
                  FunctionRef<bool(std::size_t)> visit) {
  const Element wanted = Element(text).compacted();
  std::size_t seen = 0;
  list.for_each(Range{0, list.size()}.take(most, from), from, [&](Element element) {
    ++seen;
    return element != wanted || visit(from == kForward ? seen - 1 : list.size() - seen);
  });
}

Status linsert(Call& call) {
  const Key key = call.args.key();
  const bool after = TRY(read_end(call.args, "before", "after")) == kBackward;
  List* const list = TRY(call.db.object<List>(key));
  if (list == nullptr) return reply_count(call, 0);
  std::optional<std::size_t> pivot;
  find_matches(*list, call.args.next(), SIZE_MAX, kForward, [&](std::size_t position) {
    pivot = position;
    return false;
  });
  if (pivot) {
    list->insert(*pivot + (after ? 1 : 0), call.args.next());
    call.db.changed(key, Event::kList, "linsert");
  }
  call.reply.integer(pivot ? static_cast<std::int64_t>(list->size()) : -1);
  return {};
}

Status lrem(Call& call) {
  const Key key = call.args.key();
  const std::int64_t count = TRY(call.args.integer_in(-kLargestInteger, kLargestInteger));
  List* const list = TRY(call.db.object<List>(key));
  if (list == nullptr) return reply_count(call, 0);
  const std::size_t most = count == 0 ? kLargestInteger : std::abs(count);
  const std::size_t removed = list->erase_matches(call.args.next(), most, count < 0 ? kBackward : kForward);
  if (removed > 0) report_removal(call.db, key, *list, Event::kList, "lrem");
  return reply_count(call, removed);
}

Status lpos(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  const std::string_view element = args.next();
  std::int64_t rank = 1;
  std::optional<std::size_t> count;
  std::size_t most_compared = 0;
  while (!args.done()) {
    if (args.accept("rank", 1)) {
      rank = TRY(args.integer_in(-kLargestInteger, kLargestInteger));
      if (rank != 0) continue;
      return error(
          "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to start "
          "from the end of the list");
    }
    if (args.accept("count", 1)) {
      count = TRY(args.count("COUNT can't be negative"));
    } else if (args.accept("maxlen", 1)) {
      most_compared = TRY(args.count("MAXLEN can't be negative"));
    } else {
      return syntax_error();
    }
  }
  const auto start = call.reply.mark();
  std::size_t found = 0;
  if (const List* const list = TRY(call.db.object<List>(key))) {
    std::int64_t to_skip = std::abs(rank) - 1;
    find_matches(*list, element, most_compared == 0 ? SIZE_MAX : most_compared, rank < 0 ? kBackward : kForward,
                 [&](std::size_t position) {
                   if (to_skip-- > 0) return true;
                   call.reply.integer(static_cast<std::int64_t>(position));
                   return ++found != count.value_or(1);
                 });
  }
  if (count) call.reply.array_at(start, found);
  return count || found > 0 ? Status() : reply_null(call);
}

constexpr Command kListCommands[] = {
    {.name = "lpush",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = push<kForward, true>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the head of a list."},
    {.name = "rpush",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = push<kBackward, true>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the tail of a list."},
    {.name = "lpushx",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = push<kForward, false>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the head of a list that exists."},
    {.name = "rpushx",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = push<kBackward, false>,
     .syntax = "key element [element ...]",
     .summary = "Adds elements to the tail of a list that exists."},
    {.name = "llen",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kList,
     .handler = reply_size<List>,
     .syntax = "key",
     .summary = "Counts the elements of a list."},
    {.name = "lindex",
     .arity = exactly(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = lindex,
     .syntax = "key index",
     .summary = "Reads the element at an index."},
    {.name = "lset",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = lset,
     .syntax = "key index element",
     .summary = "Replaces the element at an index."},
    {.name = "lrange",
     .arity = exactly(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = lrange,
     .syntax = "key start stop",
     .summary = "Reads a range of a list."},
    {.name = "ltrim",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = ltrim,
     .syntax = "key start stop",
     .summary = "Keeps only a range of a list."},
    {.name = "linsert",
     .arity = exactly(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = linsert,
     .syntax = "key <BEFORE | AFTER> pivot element",
     .summary = "Inserts an element beside the first that equals the pivot."},
    {.name = "lrem",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = lrem,
     .syntax = "key count element",
     .summary = "Removes elements that equal a value."},
    {.name = "lpos",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kList,
     .handler = lpos,
     .syntax = "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     .summary = "Finds the indexes of a value."},
};

}  // namespace

void add_lists(Registry& registry) {
  registry.codecs.add(List::kType, list_codec());
  registry.commands.add("list", kListCommands);
  add_list_pop_commands(registry.commands);
}

}  // namespace redoubt::server
