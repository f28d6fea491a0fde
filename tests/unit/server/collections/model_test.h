// Runs a test body for many seeds, each under its own packing limits, so that every form and conversion is met.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "server/features/types/collection/limits.h"

namespace redoubt::server {

class Choices : public Random {
 public:
  using Random::Random;

  template <typename T>
  T one_of(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  // One of about `variety` names: numbers of every width and sign, near-numbers, and words of many lengths.
  std::string name(std::size_t variety, bool numbers_only = false) {
    const std::uint64_t n = below(variety);
    const auto number = static_cast<std::int64_t>((n / 2) << (n % 7 * 8));
    if (numbers_only || n % 3 == 0) return std::to_string(n % 2 == 0 ? number : -number);
    if (n % 31 == 1) return std::string(n % 400, '\0');
    return (n % 5 == 0 ? "0" : "word:") + std::to_string(n);
  }
};

// REDOUBT_SEED replays one seed.
template <typename Body>
void for_many_seeds(std::uint64_t count, Body body) {
  const char* const chosen = std::getenv("REDOUBT_SEED");
  const std::uint64_t first = chosen != nullptr ? std::strtoull(chosen, nullptr, 10) : 1;
  for (std::uint64_t seed = first; seed < first + (chosen != nullptr ? 1 : count); ++seed) {
    SCOPED_TRACE("REDOUBT_SEED=" + std::to_string(seed));
    Choices choose(seed);
    const PackingLimits::Listpacked limits{choose.one_of({0, 8, 128, 512}), choose.one_of({6, 64, 1000, 1000})};
    packing_limits = {.hash = limits,
                      .set = limits,
                      .sorted_set = limits,
                      .intset_entries = choose.one_of({0, 8, 512}),
                      .list_chunk = choose.one_of({-2, -1, 0, 3, 16}),
                      .list_compress_depth = choose.one_of({0, 1, 3})};
    body(choose);
    packing_limits = {};
    if (::testing::Test::HasFailure()) return;
  }
}

}  // namespace redoubt::server
