#include "common/base/byte_buffer.h"

#include <algorithm>

#include "common/base/allocation.h"
#include "common/base/buffer_memory.h"

namespace redoubt {

ByteBuffer::~ByteBuffer() { buffer::release(storage_); }

void ByteBuffer::insert(std::size_t position, std::string_view bytes) {
  reserve(bytes.size());
  std::memmove(begin_ + position + bytes.size(), begin_ + position, size() - position);
  std::memcpy(begin_ + position, bytes.data(), bytes.size());
  commit(bytes.size());
}

void ByteBuffer::make_room(std::size_t bytes) {
  constexpr std::size_t kSmallest = 512;
  constexpr std::size_t kWorthChecking = 1024 * 1024;
  const std::size_t held = size();
  const auto consumed = static_cast<std::size_t>(begin_ - storage_);
  // Sliding only when at least as much was consumed as is held keeps the copying linear overall.
  const bool sliding_suffices = consumed >= held && held + bytes <= capacity();
  const std::size_t grown = std::max({kSmallest, held + bytes, 2 * held});
  const buffer::GrowthCheck& check = buffer::growth_check;
  if (!sliding_suffices && grown >= kWorthChecking && check.buffer == this && check.has_room != nullptr &&
      !check.has_room(grown)) {
    throw buffer::NoRoom();
  }
  if (consumed > 0) std::memmove(storage_, begin_, held);
  if (!sliding_suffices) {
    storage_ = static_cast<char*>(check_allocation(buffer::reallocate(storage_, grown), grown));
    limit_ = storage_ + grown;
  }
  begin_ = storage_;
  end_ = storage_ + held;
}

}  // namespace redoubt
