#include "server/net/nap_policy.h"

#include <gtest/gtest.h>

#include <vector>

namespace redoubt::server {
namespace {

constexpr Micros kLongest{50};

// Clients send in turn, one every `gap`. Gives the nap after the last of many turns.
Micros nap_under(std::size_t clients, Micros gap, int inputs_in_turn = 1) {
  NapPolicy policy;
  std::vector<NapPolicy::Window> seen(clients);
  Instant now;
  Micros nap{};
  for (std::size_t sent = 0; sent < 10'000;) {
    for (int i = 0; i < inputs_in_turn; ++i, now += gap) policy.on_input(seen[sent++ % clients]);
    nap = policy.on_turn_end(now, kLongest);
  }
  return nap;
}

TEST(NapPolicy, NapsUnderASteadyStreamFromManyClients) { EXPECT_EQ(nap_under(200, Micros(10)), kLongest); }

TEST(NapPolicy, TakesAtMostATenthOfAClientsCycle) { EXPECT_EQ(nap_under(30, Micros(10)), Micros(30)); }

TEST(NapPolicy, NeverDelaysAFewClients) { EXPECT_EQ(nap_under(8, Micros(5)), Micros::zero()); }

TEST(NapPolicy, NeverDelaysALightLoad) { EXPECT_EQ(nap_under(200, Micros(50)), Micros::zero()); }

TEST(NapPolicy, NeverDelaysAQueue) { EXPECT_EQ(nap_under(200, Micros(10), 100), Micros::zero()); }

}  // namespace
}  // namespace redoubt::server
