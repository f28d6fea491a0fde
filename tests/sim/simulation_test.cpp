// REDOUBT_SIM_SEEDS chooses the seeds: a COUNT, FIRST-LAST, or several of those with commas between.
// REDOUBT_SIM_REPLAY=SEED runs one, and prints its trace.
#include "tests/sim/simulation.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <numeric>
#include <vector>

#include "common/base/split.h"

namespace redoubt::sim {
namespace {

constexpr std::uint64_t kUsualSeeds = 300;

std::vector<std::uint64_t> chosen_seeds() {
  const char* setting = std::getenv("REDOUBT_SIM_SEEDS");
  const std::string list = setting != nullptr ? setting : std::to_string(kUsualSeeds);
  std::vector<std::uint64_t> seeds;
  for (const std::string_view part : split(list, ',')) {
    const std::size_t dash = part.find('-');
    const std::uint64_t last = std::stoull(std::string(part.substr(dash + 1)));
    for (std::uint64_t seed = dash == std::string_view::npos ? 1 : std::stoull(std::string(part)); seed <= last;
         ++seed) {
      seeds.push_back(seed);
    }
  }
  return seeds;
}

void replay(Scenario scenario) {
  scenario.trace = true;
  Simulation& simulation = Simulation::create(scenario);  // In this process, for a debugger.
  EXPECT_TRUE(simulation.run_storm()) << simulation.violation();
}

TEST(Simulation, KeepsEveryRuleAndHeals) {
  if (const char* seed = std::getenv("REDOUBT_SIM_REPLAY")) return replay(scenario_for(std::stoull(seed)));
  Tally tally;
  for (const std::uint64_t seed : chosen_seeds()) {
    const Report report = simulate(scenario_for(seed));
    if (!report.violation.empty()) ADD_FAILURE() << report.violation << ". Replay with REDOUBT_SIM_REPLAY=" << seed;
    EXPECT_TRUE(scenario_for(seed).may_lease() || !report.tally.contains("unleased_read_at_once")) << "seed " << seed;
    for (const auto& [kind, count] : report.tally) tally[kind] += count;
    ++tally["seeds"];
  }
  for (const auto& [kind, count] : tally) fmt::print("{:>12} {}\n", count, kind);
  ASSERT_GT(tally["seeds"], 0U);
  if (tally["seeds"] < kUsualSeeds) return;
  for (const char* kind : {"replies_checked",
                           "failover",
                           "switchover",
                           "switchover_aborted",
                           "slots_moved",
                           "move_aborted",
                           "sentinel_replaced",
                           "sentinel_added",
                           "sentinels_recovered",
                           "node_replaced",
                           "node_added",
                           "full_copy",
                           "possible_loss",
                           "writes_set_aside",
                           "group_deleted",
                           "node_settings_changed",
                           "leased_read",
                           "leased_read_before_failover",
                           "leased_read_when_deposed",
                           "quick_failover",
                           "unfit_primary_replaced",
                           "slow_replica_dropped"}) {
    EXPECT_GT(tally[kind], 0U) << "no seed reached " << kind;
  }
}

TEST(Simulation, KeepsEveryRuleWithBatches) {
  if (const char* seed = std::getenv("REDOUBT_SIM_REPLAY")) return replay(with_three_shards(std::stoull(seed)));
  Tally tally;
  for (const std::uint64_t seed : chosen_seeds()) {
    if (seed % 4 != 0) continue;
    const Report report = simulate(with_three_shards(seed));
    EXPECT_EQ(report.violation, "") << "Replay with REDOUBT_SIM_REPLAY=" << seed;
    for (const auto& [kind, count] : report.tally) tally[kind] += count;
  }
  if (chosen_seeds().size() < kUsualSeeds) return;
  for (const char* kind : {"moves_share_a_source", "moves_share_a_target"}) {
    EXPECT_GT(tally[kind], 0U) << "no seed reached " << kind;
  }
}

TEST(Simulation, KeepsEveryRuleThroughRepairs) {
  if (const char* seed = std::getenv("REDOUBT_SIM_REPLAY")) return replay(with_repair(std::stoull(seed)));
  Tally tally;
  for (const std::uint64_t seed : chosen_seeds()) {
    if (seed % 4 != 1) continue;
    const Report report = simulate(with_repair(seed));
    EXPECT_EQ(report.violation, "") << "Replay with REDOUBT_SIM_REPLAY=" << seed;
    for (const auto& [kind, count] : report.tally) tally[kind] += count;
  }
  if (chosen_seeds().size() < kUsualSeeds) return;
  for (const char* kind :
       {"lost_for_good", "unasked_repair_step_done", "asked_host_drain_step_done", "asked_balance_step_done",
        "unasked_balance_step_done", "stale_copy_discarded", "job_cancelled"}) {
    fmt::print("{:>12} {}\n", tally[kind], kind);
    EXPECT_GT(tally[kind], 0U) << "no seed reached " << kind;
  }
}

TEST(Simulation, KeepsEveryRuleThroughProxies) {
  if (const char* seed = std::getenv("REDOUBT_SIM_REPLAY")) return replay(with_proxies(std::stoull(seed)));
  Tally tally;
  for (const std::uint64_t seed : chosen_seeds()) {
    if (seed % 4 != 2) continue;
    const Report report = simulate(with_proxies(seed));
    EXPECT_EQ(report.violation, "") << "Replay with REDOUBT_SIM_REPLAY=" << seed;
    for (const auto& [kind, count] : report.tally) tally[kind] += count;
  }
  if (chosen_seeds().size() < kUsualSeeds) return;
  for (const char* kind :
       {"proxied_replies", "proxied_timeouts", "stored_replies", "resent_requests", "blocking_pops", "watch_successes",
        "watch_conflicts", "censuses", "closed_with_its_proxy", "closed_after_a_loss", "closed_after_the_timeout",
        "failover", "switchover", "slots_moved"}) {
    fmt::print("{:>12} {}\n", tally[kind], kind);
    EXPECT_GT(tally[kind], 0U) << "no seed reached " << kind;
  }
}

TEST(Simulation, ASeedAlwaysRunsTheSameWay) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const std::uint64_t fingerprint = simulate(scenario_for(seed)).fingerprint;
    EXPECT_NE(simulate(scenario_for(seed + 3)).fingerprint, fingerprint);
    EXPECT_EQ(simulate(scenario_for(seed)).fingerprint, fingerprint);
    EXPECT_EQ(simulate(with_proxies(seed)).fingerprint, simulate(with_proxies(seed)).fingerprint);
  }
}

}  // namespace
}  // namespace redoubt::sim
