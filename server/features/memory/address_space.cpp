#include "server/features/memory/address_space.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

void redoubt::server::conserve_address_space() {}
void redoubt::server::return_address_space() {}

#else

#include <jemalloc/jemalloc.h>
#include <sys/mman.h>

#include <cstddef>
#include <utility>

#include "common/memory/regions.h"
#include "server/data/keyspace/allocator.h"

namespace redoubt::server {
namespace {

// Each hole costs a mapping, and the kernel allows a process only so many.
constexpr std::size_t kSmallestHole = 128 * 1024;
constexpr std::size_t kLargestPiece = 64 * 1024 * 1024;

const extent_hooks_t* usual_hooks = nullptr;
bool is_hooked = false;
thread_local bool returning = false;

void* map_unless_returning(extent_hooks_t* hooks, void* wanted, std::size_t bytes, std::size_t alignment, bool* zero,
                           bool* commit, unsigned arena) {
  return returning ? nullptr : usual_hooks->alloc(hooks, wanted, bytes, alignment, zero, commit, arena);
}

// True leaves the stretch with the allocator.
bool unmap_if_returning(extent_hooks_t* /*hooks*/, void* start, std::size_t bytes, bool /*committed*/,
                        unsigned /*arena*/) {
  return !returning || bytes < kSmallestHole || ::munmap(start, bytes) != 0;
}

bool has_one_arena() {
  unsigned arenas = 0;
  std::size_t size = sizeof arenas;
  return mallctl("arenas.narenas", &arenas, &size, nullptr, 0) == 0 && arenas == 1;
}

}  // namespace

void conserve_address_space() {
  // jemalloc takes what lies beside a stretch to be of the same arena, which a hole that another has filled would
  // belie.
  if (usual_hooks != nullptr || !has_one_arena()) return;
  std::size_t size = sizeof(void*);
  if (mallctl("arena.0.extent_hooks", static_cast<void*>(&usual_hooks), &size, nullptr, 0) != 0) return;
  static extent_hooks_t hooks = *usual_hooks;
  hooks.alloc = map_unless_returning;
  hooks.dalloc = unmap_if_returning;
  extent_hooks_t* chosen = &hooks;
  is_hooked = mallctl("arena.0.extent_hooks", nullptr, nullptr, static_cast<void*>(&chosen), size) == 0;
  std::size_t step = 2 * 1024 * 1024;
  mallctl("arena.0.retain_grow_limit", nullptr, nullptr, &step, sizeof step);
}

// jemalloc offers a stretch for unmapping only as it is purged. So all that it has kept is taken, freed and purged
// again.
void return_address_space() {
  blocks::unmap_empty_regions();
  if (!is_hooked) return;
  returning = true;
  return_free_memory();
  void* taken = nullptr;  // Each piece holds the address of the one before.
  for (std::size_t bytes = kLargestPiece; bytes >= kSmallestHole; bytes /= 2) {
    while (void* const piece = mallocx(bytes, MALLOCX_TCACHE_NONE)) {
      *static_cast<void**>(piece) = std::exchange(taken, piece);
    }
  }
  while (taken != nullptr) dallocx(std::exchange(taken, *static_cast<void**>(taken)), MALLOCX_TCACHE_NONE);
  return_free_memory();
  returning = false;
}

}  // namespace redoubt::server

#endif
