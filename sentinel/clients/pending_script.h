#pragma once

#include <string>
#include <vector>

#include "common/base/time.h"

namespace redoubt::sentinel {

struct PendingScript {
  std::vector<std::string> arguments;
  int process = 0;  // 0 unless it is running.
  int attempts = 0;
  Instant time;  // When it started, or when it may.
};

}  // namespace redoubt::sentinel
