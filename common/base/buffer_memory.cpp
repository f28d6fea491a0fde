#include "common/base/buffer_memory.h"

#include <malloc.h>

#include <atomic>
#include <cstdlib>

namespace redoubt::buffer {
namespace {

std::atomic<std::size_t> in_use = 0;

// A decrease wraps around to the right sum.
void count(std::size_t before, std::size_t after) { in_use.fetch_add(after - before, std::memory_order_relaxed); }

}  // namespace

std::size_t bytes_in_use() { return in_use.load(std::memory_order_relaxed); }

void* allocate(std::size_t bytes) { return reallocate(nullptr, bytes); }

void* reallocate(void* allocation, std::size_t bytes) {
  if (allocation != nullptr && bytes == 0) {
    release(allocation);
    return nullptr;
  }
  const std::size_t before = ::malloc_usable_size(allocation);
  void* const moved = std::realloc(allocation, bytes);
  if (moved != nullptr) count(before, ::malloc_usable_size(moved));
  return moved;
}

void release(void* allocation) {
  if (allocation == nullptr) return;
  count(::malloc_usable_size(allocation), 0);
  std::free(allocation);
}

void Charge::change_to(std::size_t bytes) { count(std::exchange(bytes_, bytes), bytes); }

}  // namespace redoubt::buffer
