#include "server/features/types/sorted_set/bounds.h"

#include <cmath>
#include <cstdlib>
#include <string>

#include "server/engine/args.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {
namespace {

// Redis is more lenient with a bound than with a score: it may be empty, start with spaces, or overflow.
std::optional<double> parse_score_bound(std::string_view text) {
  if (const std::optional<double> score = parse_double(text)) return score;
  const std::string terminated(text);
  char* end = nullptr;
  const double score = std::strtod(terminated.c_str(), &end);
  return *end == '\0' && !std::isnan(score) ? std::optional(score) : std::nullopt;
}

}  // namespace

Result<Bounds::Bound> Bounds::parse_one(RangeBy by, std::string_view text) {
  if (by == RangeBy::kRank) return Bound{TRY(to_integer(text))};
  const bool exclusive = text.starts_with('(');
  if (by == RangeBy::kScore) {
    const std::optional<double> score = parse_score_bound(text.substr(exclusive ? 1 : 0));
    if (!score) return error("ERR min or max is not a float");
    return Bound{*score, exclusive};
  }
  if (text == "-" || text == "+") return Bound{text == "-" ? Extreme::kLowest : Extreme::kHighest};
  if (!exclusive && !text.starts_with('[')) return error("ERR min or max not valid string range item");
  return Bound{text.substr(1), exclusive};
}

Result<Bounds> Bounds::parse(RangeBy by, std::string_view low, std::string_view high) {
  Bounds bounds;
  bounds.low_ = TRY(parse_one(by, low));
  bounds.high_ = TRY(parse_one(by, high));
  return bounds;
}

std::size_t Bounds::count_below(const SortedSet& set, const Bound& bound, bool or_equal) {
  if (const auto* score = std::get_if<double>(&bound.value)) return set.count_below(*score, or_equal);
  if (const auto* name = std::get_if<std::string_view>(&bound.value)) return set.count_below(*name, or_equal);
  return std::get<Extreme>(bound.value) == Extreme::kLowest ? 0 : set.size();
}

Range Bounds::ranks_in(const SortedSet& set, Direction direction) const {
  if (const auto* start = std::get_if<std::int64_t>(&low_.value)) {
    const Range indexes = Range::of_indexes(*start, std::get<std::int64_t>(high_.value), set.size());
    return Range{0, set.size()}.take(indexes.count, direction, indexes.first);
  }
  return Range::between(count_below(set, low_, low_.exclusive), count_below(set, high_, !high_.exclusive));
}

}  // namespace redoubt::server
