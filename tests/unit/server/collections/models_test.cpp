// Each collection does what a standard container does, through random changes, growth and shrinkage.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "server/features/types/hash/hash.h"
#include "server/features/types/list/list.h"
#include "server/features/types/set/set.h"
#include "server/features/types/sorted_set/sorted_set.h"
#include "tests/unit/server/collections/model_test.h"

namespace redoubt::server {
namespace {

using Strings = std::vector<std::string>;
using Encodings = std::set<std::string_view>;

template <typename Collection>
std::unique_ptr<Collection> copy_of(const Collection& collection) {
  return std::unique_ptr<Collection>(static_cast<Collection*>(collection.clone().release()));
}

// The first half of a run mostly adds, and the second mostly removes.
bool should_add(Choices& choose, int step, int steps) { return choose.below(10) < (step < steps / 2 ? 8U : 2U); }

TEST(SetModel, AgreesWithAStandardSet) {
  Encodings seen;
  for_many_seeds(30, [&](Choices& choose) {
    const std::size_t variety = choose.one_of({10, 100, 1500});
    const int numbers_until = choose.one_of({0, 20, 2000});
    Set set;
    std::set<std::string> model;
    for (int step = 0; step < 2000; ++step) {
      const std::string name = choose.name(variety, step < numbers_until);
      ASSERT_EQ(set.contains(name), model.contains(name));
      if (should_add(choose, step, 2000)) {
        ASSERT_EQ(set.insert(name), model.insert(name).second);
      } else {
        ASSERT_EQ(set.erase(name), model.erase(name) == 1);
      }
      ASSERT_EQ(set.size(), model.size());
      if (step % 250 != 10 || model.empty()) continue;
      seen.insert(set.encoding());
      const Strings expected(model.begin(), model.end());
      Strings listed;
      Strings scanned;
      copy_of(set)->for_each([&](Element member) { listed.push_back(member.string()); });
      std::uint32_t cursor = 0;
      do {
        cursor = set.scan(cursor, 5, [&](Element member) { scanned.push_back(member.string()); });
      } while (cursor != 0);
      std::ranges::sort(listed);
      std::ranges::sort(scanned);
      ASSERT_EQ(listed, expected);
      ASSERT_EQ(scanned, expected);
      set.draw(choose, 5, [&](Element member) { EXPECT_TRUE(model.contains(member.string())); });
    }
  });
  EXPECT_EQ(seen, (Encodings{"intset", "listpack", "hashtable"}));
}

TEST(HashModel, AgreesWithAStandardMap) {
  using Model = std::map<std::string, std::pair<std::string, std::optional<UnixMillis>>>;
  Encodings seen;
  for_many_seeds(30, [&](Choices& choose) {
    const std::size_t variety = choose.one_of({10, 60, 1000});
    const int timeless_until = choose.one_of({0, 300, 1500});
    Hash hash;
    Model model;
    for (int step = 0; step < 1500; ++step) {
      const std::string name = choose.name(variety);
      const UnixMillis time = unix_millis(1 + static_cast<std::int64_t>(choose.below(50)));
      const auto deadline = step >= timeless_until && choose.below(2) == 0 ? std::optional(time) : std::nullopt;
      const std::optional<Field> found = hash.find(name);
      ASSERT_EQ(found.has_value(), model.contains(name));
      if (found) {
        ASSERT_EQ(std::pair(found->value.string(), found->deadline), model[name]);
      }
      if (found && choose.below(4) == 0) {
        hash.set_deadline(name, model[name].second = deadline);
      } else if (should_add(choose, step, 1500)) {
        const std::string value = choose.name(500);
        ASSERT_EQ(hash.set(name, value, deadline), model.insert_or_assign(name, std::pair(value, deadline)).second);
      } else {
        ASSERT_EQ(hash.erase(name), model.erase(name) == 1);
      }
      if (step % 100 != 10) continue;
      seen.insert(hash.encoding());
      Model listed;
      copy_of(hash)->for_each([&](const Field& f) { listed[f.name.string()] = {f.value.string(), f.deadline}; });
      ASSERT_EQ(listed, model);
      ASSERT_EQ(hash.size(), model.size());
      std::multiset<UnixMillis> deadlines;
      for (const auto& [_, field] : model) {
        if (field.second) deadlines.insert(*field.second);
      }
      ASSERT_EQ(hash.next_deadline(), deadlines.empty() ? std::nullopt : std::optional(*deadlines.begin()));
      ASSERT_EQ(hash.count_overdue(time), std::distance(deadlines.begin(), deadlines.lower_bound(time)));
    }
  });
  EXPECT_EQ(seen, (Encodings{"listpack", "listpackex", "hashtable"}));
}

Range some_range(Choices& choose, std::size_t size, std::size_t longest) {
  return Range{0, size}.take(choose.below(longest + 1), Direction::kForward, choose.below(size + 1));
}

template <typename T>
std::vector<T> slice(const std::vector<T>& items, Range range, Direction direction) {
  std::vector<T> part(items.begin() + range.first, items.begin() + range.end());
  if (direction == Direction::kBackward) std::ranges::reverse(part);
  return part;
}

Strings read(const List& list, Range range, Direction direction) {
  Strings elements;
  list.for_each(range, direction, [&](Element element) {
    elements.push_back(element.string());
    return true;
  });
  return elements;
}

std::size_t erase_matches(Strings& model, const std::string& value, std::size_t most, Direction direction) {
  if (direction == Direction::kBackward) std::ranges::reverse(model);
  std::size_t seen = 0;
  const std::size_t erased = std::erase_if(model, [&](const std::string& it) { return it == value && seen++ < most; });
  if (direction == Direction::kBackward) std::ranges::reverse(model);
  return erased;
}

TEST(ListModel, AgreesWithAStandardVector) {
  Encodings seen;
  for_many_seeds(30, [&](Choices& choose) {
    List list;
    Strings model;
    for (int step = 0; step < 1200; ++step) {
      const std::string value = choose.below(40) == 0 ? std::string(choose.below(10000), 'x') : choose.name(40);
      const Direction direction = choose.one_of({Direction::kForward, Direction::kBackward});
      const Range range = some_range(choose, model.size(), choose.below(40) == 0 ? 60 : 2);
      ASSERT_EQ(read(list, range, direction), slice(model, range, direction));
      if (should_add(choose, step, 1200)) {
        const std::size_t index = choose.one_of({std::size_t{0}, model.size(), range.first});
        list.insert(index, value);
        model.insert(model.begin() + index, value);
      } else if (choose.below(4) == 0) {
        const std::size_t most = choose.one_of({1, 2, 1000});
        ASSERT_EQ(list.erase_matches(value, most, direction), erase_matches(model, value, most, direction));
      } else if (range.count == 1) {
        list.replace(range.first, model[range.first] = value);
      } else {
        list.erase(range);
        model.erase(model.begin() + range.first, model.begin() + range.end());
      }
      ASSERT_EQ(list.size(), model.size());
      if (step % 100 != 10) continue;
      seen.insert(list.encoding());
      ASSERT_EQ(read(*copy_of(list), {0, model.size()}, Direction::kForward), model);
    }
  });
  EXPECT_EQ(seen, (Encodings{"listpack", "quicklist"}));
}

TEST(List, CompressionSavesMemory) {
  const auto bytes_at_depth = [](int depth) {
    packing_limits.list_compress_depth = depth;
    List list;
    for (int i = 0; i < 5000; ++i) list.push(Direction::kBackward, std::string(100, 'x'));
    packing_limits = {};
    return list.memory_usage(0);
  };
  EXPECT_LT(5 * bytes_at_depth(1), bytes_at_depth(0));
}

using Ranked = std::vector<std::pair<double, std::string>>;

Ranked read(const SortedSet& set, Range range, Direction direction) {
  Ranked members;
  set.for_each(range, direction, [&](const Scored& it) { members.emplace_back(it.score, it.name.string()); });
  return members;
}

// Scores that are all equal, that rise, that fall, that tie as floats but not as doubles, and that are anything.
double some_score(Choices& choose, int style, int step) {
  if (style < 3) return (style - 1) * step;
  if (style == 3) return 1.7e12 + static_cast<double>(choose.below(500));
  return choose.one_of({choose.fraction(), -1.0 * choose.below(9), 1e300, -HUGE_VAL, HUGE_VAL});
}

void check_sorted_set(Choices& choose, std::size_t variety, int steps, Encodings& seen) {
  const int style = static_cast<int>(choose.below(5));
  SortedSet set;
  std::map<std::string, double> scores;
  std::vector<const std::pair<const std::string, double>*> order;
  const auto rank_for = [&](double score, const std::string& name) -> std::size_t {
    const auto leads = [&](auto* it) { return it->second < score || (it->second == score && it->first < name); };
    return std::ranges::partition_point(order, leads) - order.begin();
  };
  const auto forget = [&](Range ranks) {
    for (auto* member : slice(order, ranks, Direction::kForward)) scores.erase(std::string(member->first));
    order.erase(order.begin() + ranks.first, order.begin() + ranks.end());
  };
  const auto expected = [&](Range ranks, Direction direction) {
    Ranked members;
    for (auto* member : slice(order, ranks, direction)) members.emplace_back(member->second, member->first);
    return members;
  };
  for (int step = 0; step < steps; ++step) {
    const std::string name = choose.name(variety);
    const double score = some_score(choose, style, step);
    const bool present = scores.contains(name);
    const Range own{present ? rank_for(scores[name], name) : 0, present ? 1U : 0U};
    ASSERT_EQ(set.score_of(name), present ? std::optional(scores[name]) : std::nullopt);
    ASSERT_EQ(set.rank_of(name), present ? std::optional(own.first) : std::nullopt);
    ASSERT_EQ(set.count_below(score, false), rank_for(score, ""));
    ASSERT_EQ(set.count_below(score, true), rank_for(score, "~"));
    if (style == 1) {
      ASSERT_EQ(set.count_below(name, true), rank_for(0, name) + own.count);
    }
    const Range ranks = some_range(choose, order.size(), step > steps / 2 && step % 100 == 0 ? 200 : 2);
    const Direction direction = choose.one_of({Direction::kForward, Direction::kBackward});
    ASSERT_EQ(read(set, ranks, direction), expected(ranks, direction));
    if (should_add(choose, step, steps)) {
      ASSERT_EQ(set.set(name, score), !present);
      forget(own);
      order.insert(order.begin() + rank_for(score, name), &*scores.emplace(name, score).first);
    } else if (choose.below(2) == 0) {
      ASSERT_EQ(set.erase(name), present);
      forget(own);
    } else {
      set.erase(ranks);
      forget(ranks);
    }
    ASSERT_EQ(set.size(), order.size());
    if (step % (steps / 4) != 10) continue;
    seen.insert(set.encoding());
    ASSERT_EQ(read(*copy_of(set), {0, set.size()}, direction), expected({0, set.size()}, direction));
  }
}

TEST(SortedSetModel, AgreesWithASortedVector) {
  Encodings seen;
  for_many_seeds(25, [&](Choices& choose) { check_sorted_set(choose, choose.one_of({10, 60, 600}), 800, seen); });
  EXPECT_EQ(seen, (Encodings{"listpack", "skiplist"}));
}

TEST(SortedSetModel, AgreesWhileItsTreeGrowsToThreeLevelsAndBack) {
  Encodings seen;
  for_many_seeds(5, [&](Choices& choose) { check_sorted_set(choose, 30000, 16000, seen); });
}

TEST(SortedSet, ARangeOfNamesAmongUnequalScoresDoesNotDependOnTheForm) {
  Choices choose(1);
  SortedSet packed;
  SortedSet indexed;
  indexed.expect(1000);
  for (int i = 0; i < 100; ++i) {
    const std::string name = std::to_string(choose.below(1000));
    const double score = choose.fraction();
    packed.set(name, score);
    indexed.set(name, score);
    ASSERT_EQ(packed.count_below(name, false), indexed.count_below(name, false));
  }
  EXPECT_NE(packed.encoding(), indexed.encoding());
}

}  // namespace
}  // namespace redoubt::server
