#include "server/memory/address_space.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void redoubt::server::conserve_address_space() {}

#else

#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <utility>

namespace redoubt::server {
namespace {

// Each hole costs a mapping, and the kernel allows a process only so many.
constexpr std::size_t kSmallestHole = 256 * 1024;

// True leaves the stretch with the allocator.
bool keep_or_unmap(extent_hooks_t* /*hooks*/, void* start, std::size_t bytes, bool /*committed*/, unsigned /*arena*/) {
  return bytes < kSmallestHole || ::munmap(start, bytes) != 0;
}

}  // namespace

void conserve_address_space() {
  static bool done = false;
  if (std::exchange(done, true)) return;
  std::size_t step = 2 * 1024 * 1024;
  mallctl("arena.0.retain_grow_limit", nullptr, nullptr, &step, sizeof step);

  static extent_hooks_t hooks;
  extent_hooks_t* chosen = nullptr;
  std::size_t size = sizeof(void*);
  if (mallctl("arena.0.extent_hooks", static_cast<void*>(&chosen), &size, nullptr, 0) != 0) return;
  hooks = *chosen;
  hooks.dalloc = keep_or_unmap;
  chosen = &hooks;
  mallctl("arena.0.extent_hooks", nullptr, nullptr, static_cast<void*>(&chosen), size);
}

}  // namespace redoubt::server

#endif
