#include "common/base/byte_buffer.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/check.h"

namespace redoubt {

ByteBuffer::~ByteBuffer() { std::free(storage_); }

void ByteBuffer::insert(std::size_t position, std::string_view bytes) {
  reserve(bytes.size());
  std::memmove(begin_ + position + bytes.size(), begin_ + position, size() - position);
  std::memcpy(begin_ + position, bytes.data(), bytes.size());
  commit(bytes.size());
}

void ByteBuffer::make_room(std::size_t bytes) {
  constexpr std::size_t kSmallest = 512;
  const std::size_t held = size();
  const auto consumed = static_cast<std::size_t>(begin_ - storage_);
  // Sliding only when at least as much was consumed as is held keeps the copying linear overall.
  const bool sliding_suffices = consumed >= held && held + bytes <= capacity();
  if (consumed > 0) std::memmove(storage_, begin_, held);
  if (!sliding_suffices) {
    const std::size_t grown = std::max({kSmallest, held + bytes, 2 * held});
    storage_ = static_cast<char*>(std::realloc(storage_, grown));
    REDOUBT_CHECK(storage_ != nullptr);
    limit_ = storage_ + grown;
  }
  begin_ = storage_;
  end_ = storage_ + held;
}

}  // namespace redoubt
