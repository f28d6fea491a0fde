#include "common/net/descriptors.h"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

namespace redoubt::net {
namespace {

// Read each time, since prlimit can change it from outside.
std::size_t descriptor_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(limit.rlim_cur, std::numeric_limits<int>::max());
}

std::size_t reserve_within(std::size_t limit) { return std::clamp<std::size_t>(limit / 8, 32, 1024); }

}  // namespace

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

std::size_t reserved_descriptors() { return reserve_within(descriptor_limit()); }

int descriptors_for_clients(std::size_t links) {
  const std::size_t limit = descriptor_limit();
  return static_cast<int>(limit - std::min(reserve_within(limit) + links, limit / 2));
}

}  // namespace redoubt::net
