// A sequence of byte strings: one listpack while that is within the packing limits, and chunks of them beyond.
// It returns to one listpack when it shrinks to half the limit.
// An element lasts only for the visitor's call, and must not be passed back in. Visitors must not change the list.
#pragma once

#include <string_view>

#include "common/base/function_ref.h"
#include "common/packed/listpack.h"
#include "server/data/keyspace/object.h"
#include "server/features/types/collection/range.h"
#include "server/features/types/collection/word_variant.h"

namespace redoubt::server {

class ChunkedList;

class List final : public Object {
 public:
  static constexpr ValueType kType = ValueType::kList;

  List();
  ~List() override;

  std::size_t size() const;
  bool empty() const { return size() == 0; }

  // The visitor returns whether to go on.
  void for_each(Range range, Direction direction, FunctionRef<bool(Element)> visit) const;
  std::size_t chunk_count() const;
  void for_each_chunk(FunctionRef<void(const Listpack&)> visit) const;

  void insert(std::size_t index, Element element);
  // At the end from which `direction` starts.
  void push(Direction direction, Element element) { insert(direction == Direction::kForward ? 0 : size(), element); }
  void append(Listpack chunk);
  void replace(std::size_t index, Element element);
  void erase(Range range);
  // Erases the first `most` equal elements met in `direction`, and returns how many.
  std::size_t erase_matches(std::string_view value, std::size_t most, Direction direction);

  ValueType type() const override { return kType; }
  std::string_view encoding() const override { return chunked() != nullptr ? "quicklist" : "listpack"; }
  std::size_t memory_usage(std::size_t samples) const override;
  std::size_t free_effort() const override { return chunk_count(); }
  std::unique_ptr<Object> clone() const override;
  const UntypedIndex* prefetch() const override;
  std::uint32_t compact(std::uint32_t cursor) override;

 private:
  using BoxedChunks = Boxed<ChunkedList, 1>;

  ChunkedList* chunked() const { return form_.unbox_if<BoxedChunks>(); }
  Listpack& pack() const { return *form_.get_if<Listpack>(); }
  ChunkedList& make_chunked();
  void repack_if_short();

  WordVariant<Listpack, BoxedChunks> form_;
};

}  // namespace redoubt::server
