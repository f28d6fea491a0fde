// Distinct members in order of score, then name. A small one is a listpack of names and scores in that order. Past the
// packing limits it becomes, for good, a table by name and a tree by rank.
// Every range is a range of ranks: turn scores or names into ranks with count_below().
// No score is NaN. Elements last until the next change. Visitors must not change the set.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/packed/listpack.h"
#include "server/data/keyspace/object.h"
#include "server/features/types/collection/range.h"
#include "server/features/types/collection/word_variant.h"

namespace redoubt::server {

struct Scored {
  Element name;
  double score;
};

class SortedSet final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kSortedSet;
  using Visitor = FunctionRef<void(const Scored&)>;
  // Given a member's score, or nothing if it is absent, gives its new score, or nothing to leave things as they are.
  using Rescore = FunctionRef<std::optional<double>(std::optional<double>)>;

  SortedSet();
  ~SortedSet() override;
  // Null unless the listpack holds distinct names and valid scores, in order.
  static std::unique_ptr<SortedSet> adopt(Listpack pairs);

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  std::optional<double> score_of(std::string_view name) const;
  std::optional<std::size_t> rank_of(std::string_view name) const;
  // How many members have a score below `score`, or, if `or_equal`, no higher.
  std::size_t count_below(double score, bool or_equal) const;
  // The same by name alone, which is meaningful only while all scores are equal.
  std::size_t count_below(std::string_view name, bool or_equal) const;

  void update(std::string_view name, Rescore rescore);
  bool set(std::string_view name, double score);  // Whether it was new.
  bool erase(std::string_view name);              // Whether it was there.
  void erase(Range ranks);
  // Takes the form for this many members now, to save converting on the way.
  void expect(std::size_t members);

  void for_each(Range ranks, Direction direction, Visitor visit) const;
  void for_each(Visitor visit) const { for_each({0, size()}, Direction::kForward, visit); }
  // Visits about `wanted` members, or all of a packed set, and returns the next cursor.
  std::uint32_t scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const;
  // Makes `count` independent draws from a set that is not empty.
  void draw(Random& random, std::size_t count, Visitor visit) const;

  const Listpack* listpack() const { return form_.get_if<Listpack>(); }

  ValueType type() const override { return kType; }
  std::string_view encoding() const override { return listpack() != nullptr ? "listpack" : "skiplist"; }
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return listpack() != nullptr ? 1 : size(); }
  std::unique_ptr<Object> clone() const override;
  const UntypedIndex* prefetch() const override;
  std::uint32_t compact(std::uint32_t cursor) override;

 private:
  struct Indexed;
  using BoxedIndexed = Boxed<Indexed, 1>;

  Indexed* indexed() const { return form_.unbox_if<BoxedIndexed>(); }
  Listpack& pack() const { return *form_.get_if<Listpack>(); }
  std::unique_ptr<Indexed> copy_to_indexed() const;
  void update_packed(std::string_view name, Rescore rescore);

  WordVariant<Listpack, BoxedIndexed> form_;
};

}  // namespace redoubt::server
