#pragma once

#include <cstdint>

#include "server/core/server.h"

namespace redoubt::server {

class HyperLogLogs final : public Module {
 public:
  explicit HyperLogLogs(Server& server);

  std::int64_t sparse_max_bytes = 3000;
};

}  // namespace redoubt::server
