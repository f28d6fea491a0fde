// Memory for the data's millions of small blocks: records, members and short listpacks.
// Against malloc, sizes go in steps of 8 bytes, and an owner can learn that its block keeps a slab from being freed.
// - A block is aligned to 8 bytes, and is always named with the size that it was asked for, or one of the same cost.
// - Any thread, and a forked child, may allocate and release. Large blocks come straight from malloc.
#pragma once

#include <cstddef>

namespace redoubt::blocks {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kLargestInSlab = 0;  // The sanitizer has to see each block.
#else
constexpr std::size_t kLargestInSlab = 512;
#endif

constexpr std::size_t cost_of(std::size_t bytes) { return (bytes + 7) & ~std::size_t{7}; }

void* allocate(std::size_t bytes);
void release(void* block, std::size_t bytes);

// Null, unless the block lies in a sparse slab: then a copy of it in a fuller one. The caller releases the old block.
void* denser_copy(const void* block, std::size_t bytes);

std::size_t bytes_in_use();  // By the blocks that lie in slabs.

struct Usage {
  std::size_t in_slabs;
  std::size_t vacant;  // The part of that which no block uses.
};
Usage usage();

}  // namespace redoubt::blocks
