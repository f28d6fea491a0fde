#include "server/engine/command_table.h"
#include "server/features/types/sorted_set/bounds.h"
#include "server/features/types/sorted_set/commands.h"
#include "server/features/types/sorted_set/scoring.h"

namespace redoubt::server {
namespace {

using enum Direction;
using enum RangeBy;

// "key start stop [options]", for ZRANGE and the commands that are special cases of it.
struct RangeQuery {
  Key key;
  Bounds bounds;
  Direction direction = kForward;
  bool with_scores = false;
  std::int64_t offset = 0;
  std::int64_t limit = -1;  // Negative means none.

  Range ranks_in(const SortedSet& set) const {
    if (offset < 0) return {};
    return bounds.ranks_in(set, direction).take(limit < 0 ? SIZE_MAX : limit, direction, offset);
  }
};

// What the command's name does not fix, its options may choose.
Result<RangeQuery> read_query(Args& args, std::optional<RangeBy> by, std::optional<Direction> direction, bool storing) {
  RangeQuery query{.key = args.key()};
  std::string_view low = args.next();
  std::string_view high = args.next();
  while (!args.done()) {
    if (!storing && args.accept("withscores")) {
      query.with_scores = true;
    } else if (args.accept("limit", 2)) {
      query.offset = TRY(args.integer());
      query.limit = TRY(args.integer());
    } else if (!direction && args.accept("rev")) {
      direction = kBackward;
    } else if (!by && args.accept("bylex")) {
      by = kName;
    } else if (!by && args.accept("byscore")) {
      by = kScore;
    } else {
      return syntax_error();
    }
  }
  query.direction = direction.value_or(kForward);
  if (by.value_or(kRank) == kRank) {
    if (query.limit != -1) {
      return error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    }
    query.offset = 0;
  } else if (query.direction == kBackward) {
    std::swap(low, high);
  }
  if (query.with_scores && by == kName) {
    return error("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
  }
  query.bounds = TRY(Bounds::parse(by.value_or(kRank), low, high));
  return query;
}

Status reply_range(Call& call, std::optional<RangeBy> by, std::optional<Direction> direction) {
  const RangeQuery query = TRY(read_query(call.args, by, direction, false));
  const SortedSet* const set = TRY(call.db.object<SortedSet>(query.key));
  if (set == nullptr) return reply_empty_array(call);
  reply_members(call, *set, query.ranks_in(*set), query.direction, query.with_scores);
  return {};
}

Status zrange(Call& call) { return reply_range(call, std::nullopt, std::nullopt); }

template <RangeBy kBy, Direction kDirection>
Status fixed_range(Call& call) {
  return reply_range(call, kBy, kDirection);
}

Status zrangestore(Call& call) {
  const Key destination = call.args.key();
  const RangeQuery query = TRY(read_query(call.args, std::nullopt, std::nullopt, true));
  auto result = std::make_unique<SortedSet>();
  if (const SortedSet* const set = TRY(call.db.object<SortedSet>(query.key))) {
    const Range ranks = query.ranks_in(*set);
    result->expect(ranks.count);
    set->for_each(ranks, kForward, [&](const Scored& member) { result->set(member.name.text(), member.score); });
  }
  return store_result(call, destination, std::move(result), Event::kSortedSet, "zrangestore");
}

template <RangeBy kBy>
Status count_range(Call& call) {
  const Bounds bounds = TRY(Bounds::parse(kBy, call.argv[2], call.argv[3]));
  const SortedSet* const set = TRY(call.db.object<SortedSet>(call.args.key()));
  return reply_count(call, set != nullptr ? bounds.ranks_in(*set).count : 0);
}

template <RangeBy kBy>
Status remove_range(Call& call) {
  const Bounds bounds = TRY(Bounds::parse(kBy, call.argv[2], call.argv[3]));
  const Key key = call.args.key();
  SortedSet* const set = TRY(call.db.object<SortedSet>(key));
  const Range ranks = set != nullptr ? bounds.ranks_in(*set) : Range{};
  if (ranks.count == 0) return reply_count(call, 0);
  set->erase(ranks);
  report_removal(call.db, key, *set, Event::kSortedSet, call.command.name);
  return reply_count(call, ranks.count);
}

constexpr Command kRangeCommands[] = {
    {.name = "zrange",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = zrange,
     .syntax = "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     .summary = "Reads a range of members, by rank, score or name."},
    {.name = "zrangestore",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kDenyOom,
     .keys = kTwoKeys,
     .access = "wr",
     .acl = Acl::kSortedSet,
     .handler = zrangestore,
     .syntax = "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
     .summary = "Stores the result of ZRANGE."},
    {.name = "zrevrange",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = fixed_range<kRank, kBackward>,
     .syntax = "key start stop [WITHSCORES]",
     .summary = "An older form of ZRANGE with REV."},
    {.name = "zrangebyscore",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = fixed_range<kScore, kForward>,
     .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
     .summary = "An older form of ZRANGE with BYSCORE."},
    {.name = "zrevrangebyscore",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = fixed_range<kScore, kBackward>,
     .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
     .summary = "An older form of ZRANGE with BYSCORE and REV."},
    {.name = "zrangebylex",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = fixed_range<kName, kForward>,
     .syntax = "key min max [LIMIT offset count]",
     .summary = "An older form of ZRANGE with BYLEX."},
    {.name = "zrevrangebylex",
     .arity = at_least(4),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = fixed_range<kName, kBackward>,
     .syntax = "key max min [LIMIT offset count]",
     .summary = "An older form of ZRANGE with BYLEX and REV."},
    {.name = "zcount",
     .arity = exactly(4),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = count_range<kScore>,
     .syntax = "key min max",
     .summary = "Counts the members in a range of scores."},
    {.name = "zlexcount",
     .arity = exactly(4),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = count_range<kName>,
     .syntax = "key min max",
     .summary = "Counts the members in a range of names."},
    {.name = "zremrangebyrank",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = remove_range<kRank>,
     .syntax = "key start stop",
     .summary = "Removes the members in a range of ranks."},
    {.name = "zremrangebyscore",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = remove_range<kScore>,
     .syntax = "key min max",
     .summary = "Removes the members in a range of scores."},
    {.name = "zremrangebylex",
     .arity = exactly(4),
     .flags = Flag::kWrite,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = remove_range<kName>,
     .syntax = "key min max",
     .summary = "Removes the members in a range of names."},
};

}  // namespace

void add_sorted_set_range_commands(CommandTable& table) { table.add("sorted-set", kRangeCommands); }

}  // namespace redoubt::server
