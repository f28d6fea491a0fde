#pragma once

namespace redoubt {

// Starts loading this address into the cache. Use it in place of the builtin: g++ takes a function that only prefetches
// for one with no effect, and drops calls of it. The empty statement is an effect.
inline void prefetch_memory(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace redoubt
