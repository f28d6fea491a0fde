#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/unit/sentinel/virtual_sentinels.h"

namespace redoubt::sentinel {
namespace {

// Clients append unique words to one key by compare-and-swap, so every chosen value must be a prefix of the last.
class Scenario : public VirtualSentinels {
 public:
  explicit Scenario(std::uint64_t seed) : VirtualSentinels(3, seed) {
    on_state = [this](const State& state) {
      const std::string text = text_in(state);
      EXPECT_TRUE(text.starts_with(longest) || longest.starts_with(text)) << text << " forks from " << longest;
      if (text.size() > longest.size()) longest = text;
      EXPECT_EQ(origins_.try_emplace(state.header.serial, state.origin()).first->second, state.origin());
    };
  }

  static std::string text_in(const State& state) {
    const control::Entry* entry = state.entries.find("log");
    return entry != nullptr ? entry->value : "";
  }

  Store& store(std::size_t i) { return machines[i].sentinel->store(); }

  void append(std::size_t i) {
    const control::Entry* entry = store(i).state().entries.find("log");
    const std::string word = fmt::format("<{}>", ++words_);
    const control::WriteKey write{0, "log", text_in(store(i).state()) + word,
                                  entry != nullptr ? entry->version : Version{}};
    step(i, [&] {
      store(i).submit(write, random.below(2) == 0 ? Store::Route::kUsual : Store::Route::kDirect,
                      [this, word](const control::Outcome& outcome) {
                        if (!outcome.refusal) acknowledged.push_back(word);
                        if (outcome.refusal && outcome.refusal->kind == Refusal::Kind::kStale) refused.push_back(word);
                      });
    });
  }

  bool all_agree() {
    return std::ranges::all_of(machines, [&](const Machine& machine) {
      const Store& own = machine.sentinel->store();
      const bool admitted = own.topology().find_voter(machine.id) != nullptr;
      return admitted && own.able() && own.state().header.former_voters.empty() && text_in(own.state()) == longest;
    });
  }

  std::string describe() {
    std::string text;
    for (const Machine& machine : machines) {
      const Store& own = machine.sentinel->store();
      text += fmt::format("\n{}: able {}, chosen {}, newest {}, fleet '{}', former voters {}, voters", machine.id.text,
                          own.able(), own.state().header.serial.count, own.newest().header.serial.count,
                          own.newest().topology.fleet.text, own.newest().header.former_voters.size());
      for (const Voter& voter : own.newest().topology.voters) text += " " + voter.id.text;
    }
    return text;
  }

  void churn(int rounds, bool crashes) {
    for (int round = 0; round < rounds; ++round) {
      const std::size_t i = random.below(3);
      const std::uint64_t dice = random.below(20);
      if (!machines[i].sentinel) {
        start(i);
      } else if (dice == 0 && crashes) {
        crash(i);
      } else if (dice == 1 || machines[i].cut_off) {
        machines[i].cut_off = dice < 10;
      } else {
        append(i);
      }
      run_until([] { return false; }, Millis(random.below(dice == 2 ? 400 : 12)));
    }
  }

  void heal() {
    loss = 0;
    for (std::size_t i = 0; i < machines.size(); ++i) {
      machines[i].cut_off = false;
      if (!machines[i].sentinel) start(i);
    }
  }

  void check_the_end() {
    run_until([] { return false; }, Seconds(6));
    ASSERT_TRUE(run_until([&] { return all_agree(); }, Seconds(20)));
    const std::size_t before = acknowledged.size();
    append(0);
    ASSERT_TRUE(run_until([&] { return acknowledged.size() > before; }, Seconds(20)));
    for (const std::string& word : acknowledged) EXPECT_NE(longest.find(word), std::string::npos) << word << " is lost";
    for (const std::string& word : refused) EXPECT_EQ(longest.find(word), std::string::npos) << word << " was refused";
  }

  std::string longest;
  std::vector<std::string> acknowledged;
  std::vector<std::string> refused;

 private:
  std::map<Serial, Ballot> origins_;
  int words_ = 0;
};

// REDOUBT_SEEDS asks for a longer run.
void for_each_seed(const std::function<void(Scenario&)>& test) {
  const char* asked = std::getenv("REDOUBT_SEEDS");
  for (int seed = 1; seed <= (asked != nullptr ? std::atoi(asked) : 8) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Scenario scenario(static_cast<std::uint64_t>(seed));
    ASSERT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(20)));
    test(scenario);
  }
}

TEST(QuorumStore, KeepsOneHistoryThroughLossPartitionsAndCrashes) {
  for_each_seed([](Scenario& scenario) {
    scenario.loss = 0.03;
    scenario.churn(300, true);
    scenario.heal();
    scenario.check_the_end();
  });
}

TEST(QuorumStore, KeepsOneHistoryWhileEverySentinelLosesItsDiskInTurn) {
  for_each_seed([](Scenario& scenario) {
    for (std::size_t i = 0; i < 3; ++i) {
      const SentinelId old = scenario.machines[i].id;
      scenario.crash(i);
      scenario.wipe(i);
      scenario.start(i);
      const std::size_t asker = (i + 1) % 3;
      for (int attempt = 0; attempt < 20 && !scenario.all_agree(); ++attempt) {
        scenario.step(asker, [&] {
          scenario.machines[asker].sentinel->propose(
              {.change = ReplaceVoter{old, {.address = Scenario::address_of(i)}}}, [](const control::Outcome&) {});
        });
        scenario.loss = attempt < 3 ? 0.03 : 0;
        scenario.churn(attempt < 3 ? 30 : 0, true);
        scenario.heal();
        scenario.run_until([&] { return scenario.all_agree(); }, Seconds(2));
      }
      ASSERT_TRUE(scenario.all_agree()) << scenario.describe();
    }
    scenario.check_the_end();
  });
}

TEST(QuorumStore, AChangeOfTheTopologyWaitsForOneRoundOfOtherKeysAtMost) {
  constexpr std::size_t kWrites = 12;
  Scenario scenario(1);
  Store& store = scenario.store(0);
  ASSERT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(20)));
  scenario.run_until([] { return false; }, Seconds(1));

  std::size_t written = 0;
  scenario.step(0, [&] {
    for (std::size_t i = 0; i < kWrites; ++i) {
      store.submit(control::WriteKey{.name = std::to_string(i), .value = std::string(control::kLongestEntry, 'x')},
                   Store::Route::kUsual, [&](const control::Outcome& outcome) { written += outcome.refusal ? 0 : 1; });
    }
    scenario.machines[0].io->ring();
  });
  std::optional<std::size_t> keys_before_it;
  const AnnounceVoter change{scenario.machines[0].id, net::Address{"elsewhere", 1}};
  scenario.step(0, [&] {
    store.submit(control::Propose{.change = change}, Store::Route::kDirect, [&](const control::Outcome& outcome) {
      if (!outcome.refusal) keys_before_it = store.state().entries.size();
    });
  });
  ASSERT_TRUE(scenario.run_until([&] { return written == kWrites; }, Seconds(4)));
  EXPECT_EQ(keys_before_it, 1U);
}

TEST(QuorumStore, IsNotFoundedUntilEveryPeerAnswers) {
  Scenario scenario(1);
  scenario.machines[2].cut_off = true;
  EXPECT_FALSE(scenario.run_until([&] { return scenario.store(0).ready(); }, Seconds(6)));
  scenario.heal();
  EXPECT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(20)));
}

TEST(QuorumStore, TwoBlankSentinelsAreNoMajority) {
  Scenario scenario(1);
  ASSERT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(20)));
  for (const std::size_t i : {0, 1}) {
    scenario.crash(i);
    scenario.wipe(i);
    scenario.start(i);
  }
  scenario.run_until([] { return false; }, Seconds(2));
  for (std::size_t i = 0; i < 3; ++i) scenario.append(i);
  EXPECT_FALSE(scenario.run_until([&] { return !scenario.longest.empty(); }, Seconds(10)));
}

TEST(QuorumStore, IgnoresABallotThatWouldMakeItsRoundsWrapAround) {
  Scenario scenario(1);
  ASSERT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(30))) << scenario.describe();
  const Ballot last{0, std::numeric_limits<std::uint64_t>::max(), 1};
  for (std::size_t i = 0; i < 3; ++i) {
    scenario.step(i, [&] {
      const SentinelId& peer = scenario.machines[(i + 1) % 3].id;
      scenario.store(i).receive(peer, Accept{last, whole(scenario.store(i).state())});
      scenario.store(i).receive(peer, Outbid{{}, last});
    });
  }
  scenario.append(0);
  EXPECT_TRUE(scenario.run_until([&] { return !scenario.acknowledged.empty(); }, Seconds(30))) << scenario.describe();
}

}  // namespace
}  // namespace redoubt::sentinel
