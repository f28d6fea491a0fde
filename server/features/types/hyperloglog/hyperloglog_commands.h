#pragma once

#include <cstdint>

#include "server/engine/server.h"

namespace redoubt::server {

class HyperLogLogs final : public Module {
 public:
  static constexpr std::int64_t kDefaultSparseBytes = 3000;

  explicit HyperLogLogs(Server& server);

  std::int64_t sparse_max_bytes = kDefaultSparseBytes;
};

}  // namespace redoubt::server
