#include "common/base/check.h"

#include <cstdio>
#include <cstdlib>

namespace redoubt {

void check_failed(const char* condition, const char* file, int line) {
  // Not the logger: a forked child may have inherited its lock.
  std::fprintf(stderr, "bug: %s is false at %s:%d\n", condition, file, line);
  std::abort();
}

}  // namespace redoubt
