// Whether what clients saw of one key could have come from a single register (Wing and Gong's search, memoised).
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "tests/sim/scenario.h"

namespace redoubt::sim {

// A read, or a write that also returns the value that it replaced. The register starts at 0.
struct Operation {
  static constexpr std::uint64_t kNever = std::numeric_limits<std::uint64_t>::max();

  std::optional<Value> written;
  Value seen = 0;
  std::uint64_t called = 0;
  std::uint64_t returned = kNever;  // With no answer, it may take effect at any later time, or not at all.

  bool answered() const { return returned != kNever; }
};

bool is_linearizable(std::vector<Operation> history);

}  // namespace redoubt::sim
