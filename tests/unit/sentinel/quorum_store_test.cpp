#include <gtest/gtest.h>

#include "sentinel/nodes/stock_watch.h"
#include "tests/unit/sentinel/virtual_sentinels.h"

namespace redoubt::sentinel {
namespace {

// Clients append unique words to one value of the topology by compare-and-swap, so every chosen value must be a prefix
// of the last.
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
    const Group* group = state.topology.groups.find("log");
    return group != nullptr ? group->stock->user : "";
  }

  void append(std::size_t i) {
    const State& state = store(i).state();
    const std::string word = fmt::format("<{}>", ++words_);
    control::Propose write{.if_version = state.topology.version};
    if (text_in(state).empty()) {
      write.change = CreateGroup{.name = "log",
                                 .nodes = {stock_node({"stock", 1})},
                                 .settings = {.durability = Durability::kAsync},
                                 .stock = Login{word}};
    } else {
      write.change = ConfigureGroup{.group = "log", .auth_user = text_in(state) + word};
    }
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
      return admitted && own.able() && !own.state().header.needs_former_voters() && text_in(own.state()) == longest;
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

void for_each_scenario(const std::function<void(Scenario&)>& test) {
  for_each_seed([&](std::uint64_t seed) {
    Scenario scenario(seed);
    ASSERT_TRUE(scenario.run_until([&] { return scenario.all_agree(); }, Seconds(20)));
    test(scenario);
  });
}

TEST(QuorumStore, KeepsOneHistoryThroughLossPartitionsAndCrashes) {
  for_each_scenario([](Scenario& scenario) {
    scenario.loss = 0.03;
    scenario.churn(300, true);
    scenario.heal();
    scenario.check_the_end();
  });
}

TEST(QuorumStore, KeepsOneHistoryWhileEverySentinelLosesItsDiskInTurn) {
  for_each_scenario([](Scenario& scenario) {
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

control::Propose new_group(std::uint16_t number) {
  const std::string name = std::to_string(number);
  return {.change = CreateGroup{name, {{{name}, {"run"}, {"node", number}}}}};
}

TEST(QuorumStore, SendsRivalsAndLaggardsDifferencesAndNeverTheWholeFleet) {
  for_each_seed([](std::uint64_t seed) {
    VirtualSentinels sentinels(3, seed);
    std::uint16_t answers = 0;
    const auto create_on = [&](std::size_t i, std::uint16_t number) {
      sentinels.step(i, [&] {
        sentinels.store(i).submit(new_group(number), Store::Route::kDirect,
                                  [&](const control::Outcome&) { ++answers; });
      });
    };
    sentinels.run_for(Seconds(2));
    int wholes = 0;
    int differences = 0;
    std::size_t deaf = 3;
    sentinels.tamper = [&](std::size_t, std::size_t to, PeerMessage& message) {
      const auto* promise = std::get_if<Promise>(&message);
      const auto* snapshot = std::get_if<Snapshot>(&message);
      const auto* accept = std::get_if<Accept>(&message);
      if (promise != nullptr && promise->value) ++(promise->value->base ? differences : wholes);
      if (snapshot != nullptr) ++(snapshot->chosen.base ? differences : wholes);
      if (accept != nullptr && !accept->value.base) ++wholes;
      return to != deaf;
    };
    for (std::uint16_t number = 1; number < 24; number += 2) {
      deaf = number / 2 % 3;
      create_on((deaf + 1) % 3, number);
      create_on((deaf + 2) % 3, number + 1);
      ASSERT_TRUE(sentinels.run_until([&] { return answers == number + 1; }, Seconds(20)));
    }
    deaf = 3;
    sentinels.run_for(Seconds(2));
    EXPECT_EQ(sentinels.store(0).topology(), sentinels.store(2).topology());
    EXPECT_GT(differences, 0);
    EXPECT_EQ(wholes, 0);
  });
}

TEST(QuorumStore, ASentinelThatMissedASuspicionAsksForThemAll) {
  VirtualSentinels sentinels(3, 1);
  sentinels.run_for(Seconds(2));
  const auto heard_after_creating = [&](std::uint16_t number) {
    sentinels.step(0, [&] { sentinels.store(0).submit(new_group(number), Store::Route::kDirect, [](const auto&) {}); });
    sentinels.run_for(Seconds(3));
    return sentinels.machines[1].sentinel->peers().find(sentinels.machines[0].id)->suspects.nodes.size();
  };
  EXPECT_EQ(heard_after_creating(1), 1U);
  sentinels.tamper = [](std::size_t, std::size_t, PeerMessage& sent) {
    return !std::holds_alternative<Suspects>(sent);
  };
  EXPECT_EQ(heard_after_creating(2), 1U);
  sentinels.tamper = nullptr;
  EXPECT_EQ(heard_after_creating(3), 3U);
}

TEST(QuorumStore, ASentinelThatIsBehindWithItsInputsSuspectsNobodyOfSilence) {
  VirtualSentinels sentinels(1, 1);
  sentinels.run_for(Seconds(2));
  sentinels.step(0, [&] { sentinels.store(0).submit(new_group(1), Store::Route::kDirect, [](const auto&) {}); });
  for (int tenth = 0; tenth < 30; ++tenth) {
    sentinels.step(0, [&] { sentinels.machines[0].io->note_backlog(Millis(600)); });
    sentinels.run_for(Millis(100));
  }
  const NodeWatch& primary = sentinels.machines[0].sentinel->find("1")->primary();
  EXPECT_FALSE(primary.suspicion());
  sentinels.run_for(Seconds(1));
  EXPECT_TRUE(primary.suspicion());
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
