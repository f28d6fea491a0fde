// The two ends of a range as a command spells them, and the ranks that they enclose in a given set.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "common/base/result.h"
#include "server/features/types/collection/range.h"

namespace redoubt::server {

class SortedSet;

enum class RangeBy : std::uint8_t { kRank, kScore, kName };

class Bounds {
 public:
  // Keeps views of the two texts.
  static Result<Bounds> parse(RangeBy by, std::string_view low, std::string_view high);

  // Only indexes depend on the direction, since they count from where it starts.
  Range ranks_in(const SortedSet& set, Direction direction = Direction::kForward) const;

 private:
  enum class Extreme : std::uint8_t { kLowest, kHighest };
  struct Bound {
    std::variant<std::int64_t, double, std::string_view, Extreme> value;
    bool exclusive = false;
  };

  static Result<Bound> parse_one(RangeBy by, std::string_view text);
  static std::size_t count_below(const SortedSet& set, const Bound& bound, bool or_equal);

  Bound low_;
  Bound high_;
};

}  // namespace redoubt::server
