#include "server/data/keyspace/allocator.h"

#include <malloc.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <string>

#include "common/base/check.h"
#include "common/base/files.h"
#include "common/memory/blocks.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();

namespace redoubt::server {

std::size_t used_memory() { return __sanitizer_get_current_allocated_bytes() + blocks::bytes_in_use(); }
void count_this_thread() {}
void recount_memory() {}
void return_free_memory() {}
const char* allocator_name() { return "sanitizer"; }
std::string allocator_report() { return "A sanitizer's allocator makes no report."; }

}  // namespace redoubt::server

#else

#include <jemalloc/jemalloc.h>

// One arena, since one thread does nearly all the allocating. Its own thread returns unused pages within a second.
const char* malloc_conf = "narenas:1,oversize_threshold:0,background_thread:true,dirty_decay_ms:1000,muzzy_decay_ms:0";

namespace redoubt::server {
namespace {

struct ThreadCounters {
  const volatile std::uint64_t* allocated;
  const volatile std::uint64_t* freed;
};

constexpr int kMostThreads = 4;
ThreadCounters counters[kMostThreads];
std::atomic<int> counted_threads = 0;
std::atomic<std::int64_t> uncounted_bytes = 0;

template <typename T>
T ask(const char* name) {
  T value{};
  std::size_t size = sizeof value;
  REDOUBT_CHECK(mallctl(name, &value, &size, nullptr, 0) == 0);
  return value;
}

std::int64_t counted_bytes() {
  std::uint64_t net = 0;
  for (int i = counted_threads.load(std::memory_order_acquire); i-- > 0;) {
    net += *counters[i].allocated - *counters[i].freed;
  }
  return static_cast<std::int64_t>(net);
}

}  // namespace

std::size_t used_memory() {
  return static_cast<std::size_t>(std::max<std::int64_t>(0, counted_bytes() + uncounted_bytes)) +
         blocks::bytes_in_use();
}

void count_this_thread() {
  thread_local bool counted = false;
  if (std::exchange(counted, true)) return;
  const int index = counted_threads;
  REDOUBT_CHECK(index < kMostThreads);
  counters[index] = {ask<std::uint64_t*>("thread.allocatedp"), ask<std::uint64_t*>("thread.deallocatedp")};
  counted_threads = index + 1;
}

void recount_memory() {
  // The allocator's total includes what this thread has freed into its cache.
  mallctl("thread.tcache.flush", nullptr, nullptr, nullptr, 0);
  std::uint64_t epoch = 1;
  mallctl("epoch", nullptr, nullptr, &epoch, sizeof epoch);
  uncounted_bytes = static_cast<std::int64_t>(ask<std::size_t>("stats.allocated")) - counted_bytes();
}

void return_free_memory() { mallctl("arena.0.purge", nullptr, nullptr, nullptr, 0); }

const char* allocator_name() { return "jemalloc-" JEMALLOC_VERSION; }

std::string allocator_report() {
  std::string report;
  malloc_stats_print([](void* text, const char* piece) { *static_cast<std::string*>(text) += piece; }, &report,
                     nullptr);
  return report;
}

}  // namespace redoubt::server

#endif

namespace redoubt::server {

std::size_t resident_memory() {
  const Result<std::string> statm = read_file("/proc/self/statm");
  std::size_t pages = 0;
  if (!statm || std::sscanf(statm->c_str(), "%*u %zu", &pages) != 1) return 0;
  return pages * static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

std::size_t machine_memory() { return static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)); }

std::size_t allocation_size(const void* allocation) { return ::malloc_usable_size(const_cast<void*>(allocation)); }

}  // namespace redoubt::server
