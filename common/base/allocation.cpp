#include "common/base/allocation.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace redoubt {
namespace {

std::atomic<void (*)()> reporter = nullptr;

}  // namespace

void allocation_failed(std::size_t bytes) {
  std::fprintf(stderr, "out of memory: cannot allocate %zu bytes\n", bytes);
  // Taken first, since the reporter may run out of memory too.
  if (const auto report = reporter.exchange(nullptr)) report();
  std::abort();
}

void set_allocation_reporter(void (*report)()) { reporter = report; }

}  // namespace redoubt
