#include "server/features/types/sorted_set/scoring.h"

#include <cmath>

#include "server/features/types/collection/member_prefetch.h"

namespace redoubt::server {

Status add_members(Call& call, const Key& key, std::span<const Scored> members, AddOptions options) {
  SortedSet* const set =
      TRY(options.only_existing ? call.db.object<SortedSet>(key) : call.db.object_or_create<SortedSet>(key));
  if (set == nullptr) return options.increment ? reply_null(call) : reply_count(call, 0);
  set->expect(members.size());

  std::size_t added = 0;
  std::size_t rescored = 0;
  std::optional<double> outcome;
  for (std::size_t i = 0; i < members.size(); ++i) {
    prefetch_members(*set, i, members.size(), [&](std::size_t at) { return members[at].name.bytes(); });
    const Scored& member = members[i];
    set->update(member.name.bytes(), [&](std::optional<double> old) -> std::optional<double> {
      if (old ? options.only_new : options.only_existing) return std::nullopt;
      const double score = options.increment && old ? *old + member.score : member.score;
      if (old && ((options.only_greater && score <= *old) || (options.only_less && score >= *old))) return std::nullopt;
      outcome = score;
      if (std::isnan(score) || score == old) return std::nullopt;
      ++(old ? rescored : added);
      return score;
    });
  }
  if (outcome && std::isnan(*outcome)) return error("ERR resulting score is not a number (NaN)");
  if (added + rescored > 0) call.db.changed(key, Event::kSortedSet, options.increment ? "zincr" : "zadd");
  if (!options.increment) return reply_count(call, added + (options.count_changed ? rescored : 0));
  outcome ? call.reply.number(*outcome) : call.reply.null();
  return {};
}

void reply_members(Call& call, const SortedSet& set, Range ranks, Direction direction, bool with_scores) {
  begin_members(call.reply, ranks.count, with_scores);
  set.for_each(ranks, direction, [&](const Scored& member) {
    if (with_scores) begin_pair(call.reply);
    write_element(call.reply, member.name);
    if (with_scores) call.reply.number(member.score);
  });
}

}  // namespace redoubt::server
