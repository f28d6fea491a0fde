// A long list: a deque of chunks, none of them empty, each within the packing limits unless it holds one element.
// A chunk's count sits in the deque, so finding an index touches no chunk on the way.
#pragma once

#include <cstddef>
#include <deque>

#include "common/base/function_ref.h"
#include "server/features/types/collection/range.h"
#include "server/features/types/list/chunk.h"

namespace redoubt::server {

// Whether a listpack of this many elements and bytes is within `list-max-listpack-size`.
bool fits_one_chunk(std::size_t count, std::size_t bytes);

// These two serve a short list as well as a chunk. A visitor returns whether to go on, and so does the first.
bool visit_elements(const Listpack& pack, Range range, Direction direction, FunctionRef<bool(Element)> visit);
std::size_t erase_matches(Listpack& pack, Element value, std::size_t most, Direction direction);

class ChunkedList {
 public:
  std::size_t size() const { return size_; }
  const std::deque<ListChunk>& chunks() const { return chunks_; }

  void for_each(Range range, Direction direction, FunctionRef<bool(Element)> visit) const;

  void append(Listpack pack);  // Whole, if it is within the limits.
  void insert(std::size_t index, Element element);
  void erase(Range range);
  std::size_t erase_matches(Element value, std::size_t most, Direction direction);

 private:
  struct Place {
    std::size_t chunk;
    std::size_t offset;
  };

  Place locate(std::size_t index) const;
  void add_chunk(std::size_t at, Listpack pack);
  void tidy(std::size_t first, std::size_t end);
  void recompress(std::size_t first, std::size_t end);

  std::deque<ListChunk> chunks_;
  std::size_t size_ = 0;
};

}  // namespace redoubt::server
