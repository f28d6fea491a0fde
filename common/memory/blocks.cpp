#include "common/memory/blocks.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "common/base/allocation.h"
#include "common/base/prefetch.h"
#include "common/memory/regions.h"

namespace redoubt::blocks {
namespace {

constexpr std::size_t kSlabBytes = 64 * 1024;
constexpr std::size_t kSlabsInRegion = kRegionBytes / kSlabBytes;

// Describes a run of blocks of one size. Those never yet used lie at its end, untouched.
// A region is aligned to its size, and its first slab holds the descriptions of the others.
// The first description stands for the region: it counts slabs as the others count blocks.
struct Slab {
  Slab* previous = nullptr;
  Slab* next = nullptr;
  void* released = nullptr;  // Each released block holds the address of the next.
  std::uint32_t used = 0;
  std::uint32_t capacity = 0;

  static Slab& of(const void* block) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    return reinterpret_cast<Slab*>(address - address % kRegionBytes)[address % kRegionBytes / kSlabBytes];
  }
  Slab& region() { return of(this); }
  char* bytes() {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(this) % kRegionBytes;
    return reinterpret_cast<char*>(this) - offset + offset / sizeof(Slab) * kSlabBytes;
  }
};

struct Shelf {
  Slab* first = nullptr;
  Slab* last = nullptr;

  void add(Slab& slab) {
    slab.previous = last;
    slab.next = nullptr;
    (last != nullptr ? last->next : first) = &slab;
    last = &slab;
  }
  void remove(const Slab& slab) {
    (slab.previous != nullptr ? slab.previous->next : first) = slab.next;
    (slab.next != nullptr ? slab.next->previous : last) = slab.previous;
  }
};

// It is held for nanoseconds, so sleeping on a mutex would cost the command thread far more than waiting does.
class SpinLock {
 public:
  void lock() {
    constexpr int kSpinsBeforeYielding = 1000;
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins >= kSpinsBeforeYielding) std::this_thread::yield();
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

// Changed under the lock, and read without it.
class Counter {
 public:
  std::size_t get() const { return value_.load(std::memory_order_relaxed); }
  void add(std::size_t amount) { value_.store(get() + amount, std::memory_order_relaxed); }
  void subtract(std::size_t amount) { value_.store(get() - amount, std::memory_order_relaxed); }

 private:
  std::atomic<std::size_t> value_ = 0;
};

SpinLock guard;
std::array<Shelf, kLargestInSlab / 8 + 1>
    shelves;   // For each size, the slabs with room. New blocks come from the first.
Shelf unused;  // These take address space, and no memory.
Counter region_bytes;
Counter slab_bytes;
Counter block_bytes;

[[maybe_unused]] const int kHeldAcrossForks =
    ::pthread_atfork([] { guard.lock(); }, [] { guard.unlock(); }, [] { guard.unlock(); });

void* map(void* wanted, std::size_t bytes) {
  return ::mmap(wanted, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// For when a limit on address space leaves no room to map double and trim: asks for one aligned place after another.
char* map_region_exactly() {
  constexpr int kMostTries = 4096;
  char* wanted = nullptr;
  for (int tries = 0; tries < kMostTries; ++tries) {
    void* const start = map(wanted, kRegionBytes);
    if (start == MAP_FAILED) break;
    const std::size_t excess = reinterpret_cast<std::uintptr_t>(start) % kRegionBytes;
    if (excess == 0) return static_cast<char*>(start);
    ::munmap(start, kRegionBytes);
    wanted = wanted == nullptr ? static_cast<char*>(start) - excess : wanted - kRegionBytes;
  }
  allocation_failed(kRegionBytes);
}

char* map_region() {
  void* const start = map(nullptr, 2 * kRegionBytes);
  if (start == MAP_FAILED) return map_region_exactly();
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % kRegionBytes;
  char* const region = static_cast<char*>(start) + skipped;
  if (skipped > 0) ::munmap(start, skipped);
  ::munmap(region + kRegionBytes, kRegionBytes - skipped);
  return region;
}

void add_region() {
  char* const region = map_region();
  new (region) Slab{.capacity = kSlabsInRegion - 1};
  region_bytes.add(kRegionBytes - kSlabBytes);
  for (std::size_t i = 1; i < kSlabsInRegion; ++i) unused.add(*new (region + i * sizeof(Slab)) Slab);
}

void add_slab(std::size_t size) {
  if (unused.first == nullptr) add_region();
  Slab& slab = *unused.first;
  unused.remove(slab);
  ++slab.region().used;
  slab = {.capacity = static_cast<std::uint32_t>(kSlabBytes / size)};
  shelves[size / 8].add(slab);
  slab_bytes.add(kSlabBytes);
}

}  // namespace

void* allocate(std::size_t bytes) {
  const std::size_t size = cost_of(bytes);
  if (size > kLargestInSlab) return check_allocation(std::malloc(size), size);
  Shelf& shelf = shelves[size / 8];
  const std::lock_guard lock(guard);
  if (shelf.first == nullptr) add_slab(size);
  Slab& slab = *shelf.first;
  void* block = slab.released;
  if (block != nullptr) {
    std::memcpy(&slab.released, block, sizeof(void*));
    prefetch_memory(slab.released);
  } else {
    block = slab.bytes() + slab.used * size;
  }
  if (++slab.used == slab.capacity) shelf.remove(slab);
  block_bytes.add(size);
  return block;
}

void release(void* block, std::size_t bytes) {
  const std::size_t size = cost_of(bytes);
  if (size > kLargestInSlab) return std::free(block);
  Shelf& shelf = shelves[size / 8];
  Slab& slab = Slab::of(block);
  {
    const std::lock_guard lock(guard);
    std::memcpy(block, &slab.released, sizeof(void*));
    slab.released = block;
    block_bytes.subtract(size);
    if (slab.used-- == slab.capacity) shelf.add(slab);
    // The only slab with room stays, or one block coming and going would make and free it each time.
    if (slab.used > 0 || shelf.first == shelf.last) return;
    shelf.remove(slab);
    slab_bytes.subtract(kSlabBytes);
  }
  ::madvise(slab.bytes(), kSlabBytes, MADV_DONTNEED);
  const std::lock_guard lock(guard);
  unused.add(slab);
  --slab.region().used;
}

std::size_t unused_address_space() { return region_bytes.get() - std::min(region_bytes.get(), slab_bytes.get()); }

void unmap_empty_regions() {
  const std::lock_guard lock(guard);
  for (Slab* next = unused.first; next != nullptr;) {
    Slab& slab = *std::exchange(next, next->next);
    Slab& region = slab.region();
    if (region.used > 0) continue;
    unused.remove(slab);
    if (--region.capacity > 0) continue;
    ::munmap(&region, kRegionBytes);
    region_bytes.subtract(kRegionBytes - kSlabBytes);
  }
}

void* denser_copy(const void* block, std::size_t bytes) {
  const std::size_t size = cost_of(bytes);
  if (size > kLargestInSlab) return nullptr;
  {
    const std::lock_guard lock(guard);
    const Slab& slab = Slab::of(block);
    if (&slab == shelves[size / 8].first || slab.used * 8 >= slab.capacity * 7) return nullptr;
  }
  return std::memcpy(allocate(bytes), block, bytes);
}

std::size_t bytes_in_use() { return block_bytes.get(); }

Usage usage() {
  const std::size_t used = bytes_in_use();
  const std::size_t held = std::max(used, slab_bytes.get());
  return {held, held - used};
}

}  // namespace redoubt::blocks
