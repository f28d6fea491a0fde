// Distinct byte strings. A set starts as sorted integers, becomes a listpack at its first other member, and a table
// once it passes the packing limits. It never goes back.
// Elements last until the next change. Visitors must not change the set.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/packed/listpack.h"
#include "server/data/keyspace/object.h"
#include "server/features/types/collection/word_variant.h"
#include "server/features/types/set/intset.h"

namespace redoubt::server {

class Set final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kSet;
  using Visitor = FunctionRef<void(Element)>;

  Set();
  explicit Set(Listpack distinct_members);
  ~Set() override;

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  bool contains(std::string_view member) const;
  bool insert(std::string_view member);  // Whether it was new.
  bool erase(std::string_view member);   // Whether it was there.
  // Takes the form for this many members now, to save converting on the way.
  void expect(std::size_t members);

  void for_each(Visitor visit) const;
  // Visits about `wanted` members, or all of a packed set, and returns the next cursor.
  std::uint32_t scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const;
  // Makes `count` independent draws from a set that is not empty.
  void draw(Random& random, std::size_t count, Visitor visit) const;

  const Intset* intset() const { return form_.get_if<Intset>(); }
  const Listpack* listpack() const { return form_.get_if<Listpack>(); }

  ValueType type() const override { return kType; }
  std::string_view encoding() const override;
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return table() != nullptr ? size() : 1; }
  std::unique_ptr<Object> clone() const override;
  const UntypedIndex* prefetch() const override;
  std::uint32_t compact(std::uint32_t cursor) override;

 private:
  struct Table;
  using BoxedTable = Boxed<Table, 1>;

  Table* table() const { return form_.unbox_if<BoxedTable>(); }
  std::unique_ptr<Table> copy_to_table() const;
  void make_room_for(std::string_view member);

  WordVariant<Intset, Listpack, BoxedTable> form_;
};

}  // namespace redoubt::server
