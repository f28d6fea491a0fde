// The address space behind blocks.h. It is taken a region at a time, and a slab that empties gives back only its
// memory.
#pragma once

#include <cstddef>

namespace redoubt::blocks {

constexpr std::size_t kRegionBytes = 32 * 1024 * 1024;

std::size_t unused_address_space();  // New slabs come from this first.
void unmap_empty_regions();

}  // namespace redoubt::blocks
