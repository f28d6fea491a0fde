#include <algorithm>

#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/set/commands.h"
#include "server/features/types/set/set.h"

namespace redoubt::server {
namespace {

using Sets = std::vector<const Set*>;

Result<Sets> find_sets(Db& db, Argv names) {
  static const Set empty;
  Sets sets;
  for (const std::string_view name : names) {
    const Set* const set = TRY(db.object<Set>(Key(name)));
    sets.push_back(set != nullptr ? set : &empty);
  }
  return sets;
}

// Stops soon after `limit` members.
void intersect_up_to(Sets sets, std::size_t limit, Set::Visitor visit) {
  constexpr std::size_t kMembersPerStep = 64;
  std::ranges::sort(sets, {}, &Set::size);
  std::size_t found = 0;
  const auto test = [&](Element member) {
    const Element::Text name = member.text();
    if (found == limit || !std::all_of(sets.begin() + 1, sets.end(), [&](auto* set) { return set->contains(name); })) {
      return;
    }
    ++found;
    visit(member);
  };
  if (limit >= sets[0]->size()) return sets[0]->for_each(test);
  for (std::uint32_t cursor = 0; (cursor = sets[0]->scan(cursor, kMembersPerStep, test)) != 0 && found < limit;) {
  }
}

void intersect(const Sets& sets, Set::Visitor visit) { intersect_up_to(sets, SIZE_MAX, visit); }

std::unique_ptr<Set> union_of(std::span<const Set* const> sets) {
  auto all = std::make_unique<Set>();
  for (const Set* set : sets) set->for_each([&](Element member) { all->insert(member.text()); });
  return all;
}

void unite(const Sets& sets, Set::Visitor visit) { union_of(sets)->for_each(visit); }

void subtract(const Sets& sets, Set::Visitor visit) {
  Sets others(sets.begin() + 1, sets.end());
  std::size_t other_members = 0;
  for (const Set* set : others) other_members += set->size();
  // Asking each of many small sets about every member would cost more than joining them first.
  std::unique_ptr<Set> joined;
  if (sets[0]->size() * others.size() > 2 * (sets[0]->size() + other_members)) {
    joined = union_of(others);
    others = {joined.get()};
  }
  sets[0]->for_each([&](Element member) {
    const Element::Text name = member.text();
    if (std::ranges::none_of(others, [&](const Set* set) { return set->contains(name); })) visit(member);
  });
}

using Operation = void (*)(const Sets&, Set::Visitor);

template <Operation kOperation>
Status reply_with(Call& call) {
  const Sets sets = TRY(find_sets(call.db, call.args.rest()));
  const auto start = call.reply.mark();
  std::size_t count = 0;
  kOperation(sets, [&](Element member) {
    write_element(call.reply, member);
    ++count;
  });
  call.reply.set_at(start, count);
  return {};
}

template <Operation kOperation>
Status store(Call& call) {
  const Key destination = call.args.key();
  const Sets sets = TRY(find_sets(call.db, call.args.rest()));
  auto result = kOperation == unite ? union_of(sets) : std::make_unique<Set>();
  if (kOperation != unite) kOperation(sets, [&](Element member) { result->insert(member.text()); });
  return store_result(call, destination, std::move(result), Event::kSet, call.command.name);
}

Status sintercard(Call& call) {
  const std::size_t key_count = TRY(call.args.integer_in(1, kLargestInteger, "numkeys should be greater than 0"));
  if (key_count > call.args.remaining()) return error("ERR Number of keys can't be greater than number of args");
  const Argv names = call.args.take(key_count);
  const std::size_t limit = TRY(read_cardinality_limit(call.args));
  std::size_t count = 0;
  intersect_up_to(TRY(find_sets(call.db, names)), limit, [&](Element) { ++count; });
  return reply_count(call, count);
}

constexpr Command kAlgebraCommands[] = {
    {.name = "sinter",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kAllKeys,
     .acl = Acl::kSet,
     .handler = reply_with<intersect>,
     .syntax = "key [key ...]",
     .summary = "Lists the members that are in every one of the sets."},
    {.name = "sunion",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kAllKeys,
     .acl = Acl::kSet,
     .handler = reply_with<unite>,
     .syntax = "key [key ...]",
     .summary = "Lists the members that are in any of the sets."},
    {.name = "sdiff",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kAllKeys,
     .acl = Acl::kSet,
     .handler = reply_with<subtract>,
     .syntax = "key [key ...]",
     .summary = "Lists the members of the first set that are in none of the others."},
    {.name = "sinterstore",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kAllKeys,
     .access = "wr",
     .acl = Acl::kSet,
     .handler = store<intersect>,
     .syntax = "destination key [key ...]",
     .summary = "Stores the result of SINTER."},
    {.name = "sunionstore",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kAllKeys,
     .access = "wr",
     .acl = Acl::kSet,
     .handler = store<unite>,
     .syntax = "destination key [key ...]",
     .summary = "Stores the result of SUNION."},
    {.name = "sdiffstore",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kAllKeys,
     .access = "wr",
     .acl = Acl::kSet,
     .handler = store<subtract>,
     .syntax = "destination key [key ...]",
     .summary = "Stores the result of SDIFF."},
    {.name = "sintercard",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSet,
     .handler = sintercard,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every one of the sets."},
};

}  // namespace

void add_set_algebra_commands(CommandTable& table) { table.add("set", kAlgebraCommands); }

}  // namespace redoubt::server
