#include "common/memory/blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <span>
#include <thread>
#include <utility>
#include <vector>

namespace redoubt::blocks {
namespace {

// Filled with a byte that tells it from its neighbours.
struct Marked {
  Marked(std::size_t size, char mark) : bytes(static_cast<char*>(allocate(size)), size), mark(mark) {
    std::ranges::fill(bytes, mark);
  }
  void check_and_release() const {
    EXPECT_EQ(std::ranges::count(bytes, mark), std::ssize(bytes));
    release(bytes.data(), bytes.size());
  }

  std::span<char> bytes;
  char mark;
};

std::size_t bytes_in_use() { return usage().in_slabs - usage().vacant; }

void churn(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Marked> held;
  for (int step = 0; step < 200'000; ++step) {
    if (held.empty() || random() % 100 < (step < 100'000 ? 60 : 40)) {
      held.emplace_back(1 + random() % (random() % 2 == 0 ? 40 : 600), static_cast<char>(random()));
    } else {
      std::swap(held[random() % held.size()], held.back());
      held.back().check_and_release();
      held.pop_back();
    }
  }
  for (const Marked& block : held) block.check_and_release();
}

TEST(Blocks, NeverOverlapAndAllComeBackWhileTwoThreadsChurn) {
  const std::size_t before = bytes_in_use();
  std::thread other(churn, 1);
  churn(2);
  other.join();
  EXPECT_EQ(bytes_in_use(), before);
  EXPECT_LE(usage().vacant, 5 << 20);
}

TEST(Blocks, OnePassOfCopiesFreesTheSlabsThatStragglersHeld) {
  if (kLargestInSlab == 0) GTEST_SKIP() << "this build has no slabs";
  const std::size_t before = usage().in_slabs;
  std::vector<Marked> held;
  for (int i = 0; i < 200'000; ++i) held.emplace_back(48, static_cast<char>(i));
  std::ranges::shuffle(held, std::mt19937(3));
  for (; held.size() > 20'000; held.pop_back()) held.back().check_and_release();
  EXPECT_GT(usage().in_slabs, before + 9'000'000);
  for (Marked& block : held) {
    if (void* const copy = denser_copy(block.bytes.data(), 48)) {
      release(std::exchange(block.bytes, {static_cast<char*>(copy), 48}).data(), 48);
    }
  }
  EXPECT_LT(usage().in_slabs, before + 1'100'000);
  for (const Marked& block : held) block.check_and_release();
}

}  // namespace
}  // namespace redoubt::blocks
