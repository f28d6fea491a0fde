#pragma once

#include <cstdint>

namespace redoubt::server {

struct Registry;

class HyperLogLogs {
 public:
  static constexpr std::int64_t kDefaultSparseBytes = 3000;

  explicit HyperLogLogs(Registry& registry);

  std::int64_t sparse_max_bytes = kDefaultSparseBytes;
};

}  // namespace redoubt::server
