#include "server/features/types/sorted_set/commands.h"

#include "server/engine/registry.h"
#include "server/features/types/collection/sampling.h"
#include "server/features/types/sorted_set/codec.h"
#include "server/features/types/sorted_set/scoring.h"

namespace redoubt::server {
namespace {

bool accept_flag(Args& args, AddOptions& options) {
  const auto accept = [&](std::string_view word, bool& flag) { return args.accept(word) && (flag = true); };
  return accept("nx", options.only_new) || accept("xx", options.only_existing) || accept("gt", options.only_greater) ||
         accept("lt", options.only_less) || accept("ch", options.count_changed) || accept("incr", options.increment);
}

template <bool kIncrement>
Status zadd(Call& call) {
  Args& args = call.args;
  const Key key = args.key();
  AddOptions options{.increment = kIncrement};
  while (accept_flag(args, options)) {
  }
  if (args.done() || args.remaining() % 2 != 0) return syntax_error();
  if (options.only_new && options.only_existing) {
    return error("ERR XX and NX options at the same time are not compatible");
  }
  if (options.only_new + options.only_greater + options.only_less > 1) {
    return error("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (args.remaining() == 2) {
    const double score = TRY(args.number());
    const Scored only{args.next(), score};
    return add_members(call, key, {&only, 1}, options);
  }
  if (options.increment) return error("ERR INCR option supports a single increment-element pair");
  std::vector<Scored> members;
  members.reserve(args.remaining() / 2);
  while (!args.done()) {
    const double score = TRY(args.number());
    members.push_back({args.next(), score});
  }
  return add_members(call, key, members, options);
}

Status zrem(Call& call) {
  const Key key = call.args.key();
  SortedSet* const set = TRY(call.db.object<SortedSet>(key));
  if (set == nullptr) return reply_count(call, 0);
  std::size_t removed = 0;
  for (const std::string_view name : call.args.rest()) removed += set->erase(name);
  if (removed > 0) report_removal(call.db, key, *set, Event::kSortedSet, "zrem");
  return reply_count(call, removed);
}

template <bool kMany>
Status zscore(Call& call) {
  const SortedSet* const set = TRY(call.db.object<SortedSet>(call.args.key()));
  if (kMany) call.reply.array(call.args.remaining());
  for (const std::string_view name : call.args.rest()) {
    const std::optional<double> score = set != nullptr ? set->score_of(name) : std::nullopt;
    score ? call.reply.number(*score) : call.reply.null();
  }
  return {};
}

template <Direction kDirection>
Status zrank(Call& call) {
  const Key key = call.args.key();
  const std::string_view name = call.args.next();
  if (call.args.remaining() > 1) return wrong_arity(call.command.name);
  const bool with_score = call.args.accept("withscore");
  TRY(call.args.finish());
  const SortedSet* const set = TRY(call.db.object<SortedSet>(key));
  const std::optional<std::size_t> rank = set != nullptr ? set->rank_of(name) : std::nullopt;
  if (!rank) {
    with_score ? call.reply.null_array() : call.reply.null();
    return {};
  }
  if (with_score) call.reply.array(2);
  call.reply.integer(static_cast<std::int64_t>(kDirection == Direction::kForward ? *rank : set->size() - 1 - *rank));
  if (with_score) call.reply.number(*set->score_of(name));
  return {};
}

Status zrandmember(Call& call) {
  const Key key = call.args.key();
  if (call.args.done()) return reply_random_name(call, TRY(call.db.object<SortedSet>(key)));
  const SampleRequest request = TRY(SampleRequest::read(call.args, "withscores"));
  return reply_sample(call, TRY(call.db.object<SortedSet>(key)), request,
                      [&](const Scored& member) { call.reply.number(member.score); });
}

Status zscan(Call& call) {
  const Key key = call.args.key();
  const std::uint64_t cursor = TRY(to_cursor(call.args.next()));
  return reply_scan_of(call, TRY(call.db.object<SortedSet>(key)), cursor, ScanKind::kOther,
                       [](const Scored& member, const ScanOptions& options, std::vector<std::string>& items) {
                         if (!options.matches(member.name.text())) return;
                         items.push_back(member.name.string());
                         items.push_back(format_double(member.score));
                       });
}

constexpr Command kSortedSetCommands[] = {
    {.name = "zadd",
     .arity = at_least(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = -1,
     .acl = Acl::kSortedSet,
     .handler = zadd<false>,
     .syntax = "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
     .summary = "Adds members to a sorted set, or changes their scores."},
    {.name = "zincrby",
     .arity = exactly(4),
     .flags = Flag::kWrite | Flag::kDenyOom | Flag::kFast,
     .keys = kOneKey,
     .member = -1,
     .access = "b",
     .acl = Acl::kSortedSet,
     .handler = zadd<true>,
     .syntax = "key increment member",
     .summary = "Adds to a member's score."},
    {.name = "zrem",
     .arity = at_least(3),
     .flags = Flag::kWrite | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSortedSet,
     .handler = zrem,
     .syntax = "key member [member ...]",
     .summary = "Removes members from a sorted set."},
    {.name = "zcard",
     .arity = exactly(2),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .access = "n",
     .acl = Acl::kSortedSet,
     .handler = reply_size<SortedSet>,
     .syntax = "key",
     .summary = "Counts the members of a sorted set."},
    {.name = "zscore",
     .arity = exactly(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSortedSet,
     .handler = zscore<false>,
     .syntax = "key member",
     .summary = "Gives a member's score."},
    {.name = "zmscore",
     .arity = at_least(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSortedSet,
     .handler = zscore<true>,
     .syntax = "key member [member ...]",
     .summary = "Gives the scores of several members."},
    {.name = "zrank",
     .arity = at_least(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSortedSet,
     .handler = zrank<Direction::kForward>,
     .syntax = "key member [WITHSCORE]",
     .summary = "Gives a member's rank, counting from the lowest score."},
    {.name = "zrevrank",
     .arity = at_least(3),
     .flags = Flag::kReadOnly | Flag::kFast,
     .keys = kOneKey,
     .member = 2,
     .acl = Acl::kSortedSet,
     .handler = zrank<Direction::kBackward>,
     .syntax = "key member [WITHSCORE]",
     .summary = "Gives a member's rank, counting from the highest score."},
    {.name = "zrandmember",
     .arity = at_least(2),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = zrandmember,
     .syntax = "key [count [WITHSCORES]]",
     .summary = "Picks random members of a sorted set."},
    {.name = "zscan",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = kOneKey,
     .acl = Acl::kSortedSet,
     .handler = zscan,
     .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks through a sorted set in steps."},
};

}  // namespace

void add_sorted_sets(Registry& registry) {
  registry.codecs.add(SortedSet::kType, sorted_set_codec());
  registry.commands.add("sorted-set", kSortedSetCommands);
  add_sorted_set_range_commands(registry.commands);
  add_sorted_set_pop_commands(registry.commands);
  add_sorted_set_algebra_commands(registry.commands);
}

}  // namespace redoubt::server
