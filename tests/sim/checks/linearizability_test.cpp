#include "tests/sim/checks/linearizability.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "common/base/random.h"

namespace redoubt::sim {
namespace {

Operation get(Value seen, std::uint64_t called, std::uint64_t returned) { return {{}, seen, called, returned}; }
Operation put(Value value, Value seen, std::uint64_t called, std::uint64_t returned = Operation::kNever) {
  return {value, seen, called, returned};
}

TEST(Linearizability, AnOverlappingReadSeesEitherValue) {
  EXPECT_TRUE(is_linearizable({put(1, 0, 1, 6), get(0, 2, 3), get(1, 4, 5)}));
  EXPECT_FALSE(is_linearizable({put(1, 0, 1, 6), get(1, 2, 3), get(0, 4, 5)}));
}

TEST(Linearizability, RefusesStaleReadsLostWritesAndInventedValues) {
  EXPECT_FALSE(is_linearizable({put(1, 0, 1, 2), get(0, 3, 4)}));
  EXPECT_FALSE(is_linearizable({put(1, 0, 1, 3), put(2, 0, 2, 4)}));
  EXPECT_FALSE(is_linearizable({get(7, 1, 2)}));
  EXPECT_FALSE(is_linearizable({get(1, 1, 2), put(1, 0, 3)}));
}

TEST(Linearizability, AnUnansweredWriteTakesEffectOnceOrNever) {
  EXPECT_TRUE(is_linearizable({put(1, 0, 1), get(0, 2, 3)}));
  EXPECT_TRUE(is_linearizable({put(1, 0, 1), put(2, 0, 2, 3), get(1, 4, 5)}));
  EXPECT_FALSE(is_linearizable({put(1, 0, 1), put(2, 1, 2, 3), get(1, 4, 5)}));
}

// The definition itself. Whatever follows the last answered operation never took effect.
bool some_order_fits(const std::vector<Operation>& history) {
  std::vector<std::size_t> order(history.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    Value value = 0;
    std::uint64_t latest_call = 0;
    const auto fits = [&](std::size_t i) {
      const Operation& next = history[i];
      const bool right = !next.answered() || (next.seen == value && next.returned >= latest_call);
      value = next.written.value_or(value);
      latest_call = std::max(latest_call, next.called);
      return right;
    };
    if (std::ranges::all_of(order, fits)) return true;
  } while (std::ranges::next_permutation(order).found);
  return false;
}

TEST(Linearizability, AgreesWithTryingEveryOrder) {
  constexpr int kHistories = 4000;
  int accepted = 0;
  for (int seed = 0; seed < kHistories; ++seed) {
    Random random(seed);
    std::vector<Operation> history(1 + random.below(5));
    for (Operation& operation : history) {
      if (random.below(3) != 0) operation.written = random.below(3);
      operation.seen = random.below(3);
      operation.called = random.below(10);
      if (random.below(4) != 0) operation.returned = operation.called + random.below(8);
    }
    const bool expected = some_order_fits(history);
    ASSERT_EQ(is_linearizable(history), expected) << "seed " << seed;
    accepted += expected ? 1 : 0;
  }
  EXPECT_GT(accepted, kHistories / 10);
  EXPECT_LT(accepted, kHistories * 9 / 10);
}

}  // namespace
}  // namespace redoubt::sim
