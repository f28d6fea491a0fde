// Named fields, each with a value and perhaps a deadline. It has three forms, and never goes back to an earlier one:
// - a listpack of names and values;
// - from its first deadline, a listpack of names, values and deadlines, earliest first, with 0 for none at the end;
// - past the packing limits, a table.
// It reads no clock: an overdue field is there until it is erased.
// Fields last until the next change, and must not be passed back in. Visitors must not change the hash.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/base/function_ref.h"
#include "common/base/random.h"
#include "common/packed/listpack.h"
#include "server/data/keyspace/object.h"
#include "server/features/types/collection/word_variant.h"

namespace redoubt::server {

class FieldTable;

struct Field {
  Element name;
  Element value;
  std::optional<UnixMillis> deadline;

  bool overdue(UnixMillis now) const { return deadline && *deadline < now; }
};

class Hash final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kHash;
  static constexpr UnixMillis kEarliestDeadline = unix_millis(1);
  static constexpr UnixMillis kLatestDeadline = unix_millis((std::int64_t{1} << 46) - 1);  // As in Redis.
  using Visitor = FunctionRef<void(const Field&)>;

  Hash();
  explicit Hash(Listpack distinct_pairs);
  ~Hash() override;

  std::size_t size() const;
  bool empty() const { return size() == 0; }
  std::optional<Field> find(std::string_view name) const;
  std::optional<Field> first_to_expire() const;
  std::size_t count_overdue(UnixMillis now) const;  // In time that grows with the answer.

  // Whether the field is new. A deadline lies between the two bounds above.
  bool set(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline = std::nullopt);
  void set_deadline(std::string_view name, std::optional<UnixMillis> deadline);  // Of a field that exists.
  bool erase(std::string_view name);                                             // Whether it was there.
  // Takes the form for this many fields now, to save converting on the way.
  void expect(std::size_t fields);

  void for_each(Visitor visit) const;
  // Visits about `wanted` fields, or all of a packed hash, and returns the next cursor.
  std::uint32_t scan(std::uint32_t cursor, std::size_t wanted, Visitor visit) const;
  // Makes `count` independent draws from a hash that is not empty.
  void draw(Random& random, std::size_t count, Visitor visit) const;

  const Listpack* pairs() const { return form_.get_if<Listpack>(); }  // Null in the later forms.

  ValueType type() const override { return kType; }
  std::string_view encoding() const override;
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return table() != nullptr ? size() : 1; }
  std::unique_ptr<Object> clone() const override;
  const UntypedIndex* prefetch() const override;
  std::uint32_t compact(std::uint32_t cursor) override;
  std::optional<UnixMillis> next_deadline() const override;

 private:
  using BoxedTable = Boxed<FieldTable, 1>;
  using BoxedTriples = Boxed<Listpack, 2>;

  FieldTable* table() const { return form_.unbox_if<BoxedTable>(); }
  Listpack& pack() const { return pairs() != nullptr ? *form_.get_if<Listpack>() : *form_.unbox_if<BoxedTriples>(); }
  std::size_t stride() const { return pairs() != nullptr ? 2 : 3; }
  Field field_at(Listpack::Iterator at) const;
  std::unique_ptr<FieldTable> copy_to_table() const;
  void widen_to_triples();
  void insert_triple(std::string_view name, std::string_view value, std::optional<UnixMillis> deadline);

  WordVariant<Listpack, BoxedTriples, BoxedTable> form_;
};

}  // namespace redoubt::server
