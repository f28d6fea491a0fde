#include <algorithm>

#include "server/engine/command_table.h"
#include "server/features/types/collection/replies.h"
#include "server/features/types/hyperloglog/hyperloglog.h"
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

// Visits the set's members until `enough` says so, and a few more at most.
void visit_until(const Set& set, Set::Visitor visit, FunctionRef<bool()> enough) {
  constexpr std::size_t kMembersPerStep = 64;
  for (std::uint32_t cursor = 0; (cursor = set.scan(cursor, kMembersPerStep, visit)) != 0 && !enough();) {
  }
}

// Visits up to `limit` of the set's members that pass the test.
void filter_up_to(const Set& set, std::size_t limit, FunctionRef<bool(std::string_view)> passes, Set::Visitor visit) {
  std::size_t found = 0;
  const auto test = [&](Element member) {
    if (found == limit || !passes(member.text())) return;
    ++found;
    visit(member);
  };
  limit >= set.size() ? set.for_each(test) : visit_until(set, test, [&] { return found == limit; });
}

void intersect_up_to(Sets sets, std::size_t limit, Set::Visitor visit) {
  std::ranges::sort(sets, {}, &Set::size);
  const auto is_in_all = [&](std::string_view name) {
    return std::all_of(sets.begin() + 1, sets.end(), [&](auto* set) { return set->contains(name); });
  };
  filter_up_to(*sets[0], limit, is_in_all, visit);
}

void intersect(const Sets& sets, Set::Visitor visit) { intersect_up_to(sets, SIZE_MAX, visit); }

std::unique_ptr<Set> union_of(std::span<const Set* const> sets) {
  auto all = std::make_unique<Set>();
  for (const Set* set : sets) set->for_each([&](Element member) { all->insert(member.text()); });
  return all;
}

void unite(const Sets& sets, Set::Visitor visit) { union_of(sets)->for_each(visit); }

void subtract_up_to(Sets sets, std::size_t limit, Set::Visitor visit) {
  Sets others(sets.begin() + 1, sets.end());
  std::size_t other_members = 0;
  for (const Set* set : others) other_members += set->size();
  // Asking each of many small sets about every member would cost more than joining them first.
  std::unique_ptr<Set> joined;
  if (sets[0]->size() * others.size() > 2 * (sets[0]->size() + other_members)) {
    joined = union_of(others);
    others = {joined.get()};
  }
  const auto is_in_none = [&](std::string_view name) {
    return std::ranges::none_of(others, [&](const Set* set) { return set->contains(name); });
  };
  filter_up_to(*sets[0], limit, is_in_none, visit);
}

void subtract(const Sets& sets, Set::Visitor visit) { subtract_up_to(sets, SIZE_MAX, visit); }

// The largest set is counted whole, so only what the others add to it is copied.
std::size_t count_union(Sets sets, std::size_t limit) {
  std::iter_swap(sets.begin(), std::ranges::max_element(sets, {}, &Set::size));
  Set added;
  const auto is_enough = [&] { return sets[0]->size() + added.size() >= limit; };
  const auto add = [&](Element member) {
    if (const Element::Text name = member.text(); !sets[0]->contains(name)) added.insert(name);
  };
  for (std::size_t i = 1; i < sets.size() && !is_enough(); ++i) visit_until(*sets[i], add, is_enough);
  return std::min(sets[0]->size() + added.size(), limit);
}

std::size_t estimate_union(const Sets& sets, std::size_t limit) {
  hyperloglog::Registers registers{};
  std::size_t seen = 0;
  const auto add = [&](Element member) {
    const auto [index, rank] = hyperloglog::observe(member.text());
    registers[index] = std::max(registers[index], rank);
    ++seen;
  };
  // An estimate reads every register, so it is made only now and then.
  std::size_t next_estimate = limit;
  bool has_reached_limit = false;
  const auto is_enough = [&] {
    if (has_reached_limit || seen < next_estimate) return has_reached_limit;
    next_estimate = seen + hyperloglog::kRegisters;
    return has_reached_limit = hyperloglog::estimate(registers) >= limit;
  };
  for (std::size_t i = 0; i < sets.size() && !is_enough(); ++i) visit_until(*sets[i], add, is_enough);
  return std::min<std::size_t>(hyperloglog::estimate(registers), limit);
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

Result<Argv> read_counted_names(Args& args) {
  const std::size_t key_count = TRY(args.integer_in(1, kLargestInteger, "numkeys should be greater than 0"));
  if (key_count > args.remaining()) return error("ERR Number of keys can't be greater than number of args");
  return args.take(key_count);
}

template <void (*kOperation)(Sets, std::size_t limit, Set::Visitor)>
Status reply_with_count(Call& call) {
  const Argv names = TRY(read_counted_names(call.args));
  const std::size_t limit = TRY(read_cardinality_limit(call.args));
  std::size_t count = 0;
  kOperation(TRY(find_sets(call.db, names)), limit, [&](Element) { ++count; });
  return reply_count(call, count);
}

Status sunioncard(Call& call) {
  const Argv names = TRY(read_counted_names(call.args));
  bool is_approximate = false;
  const std::size_t limit = TRY(read_cardinality_limit(call.args, &is_approximate));
  const Sets sets = TRY(find_sets(call.db, names));
  return reply_count(call, is_approximate ? estimate_union(sets, limit) : count_union(sets, limit));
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
     .handler = reply_with_count<intersect_up_to>,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every one of the sets."},
    {.name = "sunioncard",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSet,
     .handler = sunioncard,
     .syntax = "numkeys key [key ...] [APPROX] [LIMIT limit]",
     .summary = "Counts or estimates the members that are in any of the sets."},
    {.name = "sdiffcard",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .more_keys = counted_keys<1>,
     .acl = Acl::kSet,
     .handler = reply_with_count<subtract_up_to>,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members of the first set that are in none of the others."},
};

}  // namespace

void add_set_algebra_commands(CommandTable& table) { table.add("set", kAlgebraCommands); }

}  // namespace redoubt::server
