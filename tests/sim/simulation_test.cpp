// REDOUBT_SIM_SEEDS=COUNT or FIRST-LAST chooses the seeds. REDOUBT_SIM_REPLAY=SEED runs one, and prints its trace.
#include "tests/sim/simulation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace redoubt::sim {
namespace {

constexpr std::uint64_t kUsualSeeds = 150;

thread_local std::uint64_t running_seed = 0;

// A failed assertion in the product ends the process, and must leave its seed behind too.
void name_seed(int signal) {
  std::fprintf(stderr, "Crashed. Replay with REDOUBT_SIM_REPLAY=%s\n", std::to_string(running_seed).c_str());
  std::fflush(stdout);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

Report expect_safe(std::uint64_t seed, bool trace = false) {
  std::signal(SIGABRT, name_seed);
  std::signal(SIGSEGV, name_seed);
  Scenario scenario = scenario_for(running_seed = seed);
  scenario.trace = trace;
  Report report = simulate(scenario);
  if (!report.violation.empty()) ADD_FAILURE() << report.violation << ". Replay with REDOUBT_SIM_REPLAY=" << seed;
  return report;
}

std::pair<std::uint64_t, std::uint64_t> chosen_seeds() {
  const char* setting = std::getenv("REDOUBT_SIM_SEEDS");
  if (setting == nullptr) return {1, kUsualSeeds};
  const std::string text = setting;
  const std::size_t dash = text.find('-');
  if (dash == std::string::npos) return {1, std::stoull(text)};
  return {std::stoull(text), std::stoull(text.substr(dash + 1))};
}

TEST(Simulation, KeepsEveryRuleAndHeals) {
  if (const char* seed = std::getenv("REDOUBT_SIM_REPLAY")) return void(expect_safe(std::stoull(seed), true));
  const auto [first, last] = chosen_seeds();
  std::atomic<std::uint64_t> next = first;
  std::mutex mutex;
  std::map<std::string, std::uint64_t> tally;
  const auto work = [&, last = last] {
    for (std::uint64_t seed = next++; seed <= last; seed = next++) {
      const Report report = expect_safe(seed);
      const std::lock_guard lock(mutex);
      for (const auto& [kind, count] : report.tally) tally[kind] += count;
      ++tally["seeds"];
    }
  };
  std::vector<std::jthread> workers(std::max(1U, std::thread::hardware_concurrency()));
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();

  for (const auto& [kind, count] : tally) std::printf("%12s %s\n", std::to_string(count).c_str(), kind.c_str());
  ASSERT_GT(tally["seeds"], 0U);
  if (tally["seeds"] < kUsualSeeds) return;
  for (const char* kind :
       {"replies_checked", "failover", "switchover", "switchover_aborted", "slots_moved", "move_aborted",
        "sentinel_replaced", "node_replaced", "full_copy", "node_added", "sentinel_added"}) {
    EXPECT_GT(tally[kind], 0U) << "no seed reached " << kind;
  }
}

TEST(Simulation, ASeedAlwaysRunsTheSameWay) {
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    const std::uint64_t fingerprint = simulate(scenario_for(seed)).fingerprint;
    EXPECT_NE(simulate(scenario_for(seed + 3)).fingerprint, fingerprint);
    EXPECT_EQ(simulate(scenario_for(seed)).fingerprint, fingerprint);
  }
}

}  // namespace
}  // namespace redoubt::sim
