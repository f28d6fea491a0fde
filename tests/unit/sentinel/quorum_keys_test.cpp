// The registers of the keys other than the topology, in whole sentinels.
#include <gtest/gtest.h>

#include "sentinel/messages/codec.h"
#include "sentinel/store/quorum_store.h"
#include "tests/unit/sentinel/virtual_sentinels.h"

namespace redoubt::sentinel {
namespace {

template <typename Wanted>
Wanted* key_message_in(PeerMessage& message) {
  auto* parcel = std::get_if<KeyParcel>(&message);
  return parcel != nullptr && parcel->message ? std::get_if<Wanted>(&*parcel->message) : nullptr;
}

// Makes the sentinels take each other for release 0.1.0, so that their topology stays in format 1.
bool as_first_format(std::size_t, std::size_t, PeerMessage& message) {
  if (auto* hello = std::get_if<Hello>(&message)) hello->format = kFirstFormat;
  return true;
}

// Leaves a sentinel with only the keys whose rounds it took part in.
bool without_catching_up(std::size_t, std::size_t, PeerMessage& message) {
  return key_message_in<KeyChanges>(message) == nullptr;
}

// Leaves out the history, which the sentinels write by themselves.
std::map<std::string, std::string> values_of(const auto& entries) {
  std::map<std::string, std::string> values;
  for (const control::Entry& entry : entries) {
    if (!entry.name.starts_with("history/")) values[entry.name] = entry.value;
  }
  return values;
}

class KeyFleet : public VirtualSentinels {
 public:
  explicit KeyFleet(std::uint64_t seed, Tamper first = {}) : VirtualSentinels(3, seed) {
    tamper = std::move(first);
    EXPECT_TRUE(settle());
    run_for(Seconds(1));  // For the links that were dialled twice to close.
  }

  control::Outcome ask(std::size_t i, Request request) {
    const auto outcome = std::make_shared<std::optional<control::Outcome>>();
    step(i, [&] { store(i).submit(request, Store::Route::kUsual, [outcome](const auto& each) { *outcome = each; }); });
    EXPECT_TRUE(run_until([&] { return outcome->has_value(); }, Seconds(20)));
    return outcome->value_or(control::Outcome{.refusal = Refusal{}});
  }

  Version write(std::size_t i, const std::string& name, std::optional<std::string> value) {
    const control::Outcome outcome = ask(i, control::WriteKey{.name = name, .value = std::move(value)});
    EXPECT_EQ(outcome.refusal.value_or(Refusal{}).reason, "") << name;
    return outcome.version;
  }

  std::map<std::string, std::string> read(std::size_t i, const std::string& prefix) {
    const auto keys = std::make_shared<std::optional<control::Keys>>();
    step(i, [&] { store(i).read_keys({.prefix = prefix}, [keys](control::Keys each) { *keys = std::move(each); }); });
    EXPECT_TRUE(run_until([&] { return keys->has_value(); }, Seconds(60)) && !(*keys)->refusal);
    return values_of(keys->value_or(control::Keys{}).entries);
  }

  bool changes_topology(std::size_t i) {
    const AnnounceVoter change{machines[i].id, net::Address{"elsewhere", static_cast<std::uint16_t>(++changes_)}};
    return !ask(i, control::Propose{.change = change}).refusal;
  }

  // Until every sentinel that runs is an able voter, and no rewrite is under way.
  bool settle(Millis limit = Seconds(30)) {
    return run_until(
        [&] {
          return std::ranges::all_of(machines, [](const Machine& machine) {
            if (!machine.sentinel || machine.cut_off) return true;
            const Store& own = machine.sentinel->store();
            return own.topology().find_voter(machine.id) != nullptr && own.able() &&
                   !own.state().header.keys.value_or(KeyEra{}).rewriting;
          });
        },
        limit);
  }

  SentinelId lose_disk(std::size_t i) {
    const SentinelId old = machines[i].id;
    if (machines[i].sentinel) crash(i);
    run_for(Millis(100));  // For its links to close.
    wipe(i);
    start(i);
    return old;
  }

  void begin_replacing(std::size_t asker, const SentinelId& old, std::size_t i, Store::Done done) {
    step(asker,
         [&] { machines[asker].sentinel->propose({.change = ReplaceVoter{old, {.address = address_of(i)}}}, done); });
  }

  control::Outcome replace(std::size_t asker, const SentinelId& old, std::size_t i) {
    std::optional<control::Outcome> outcome;
    begin_replacing(asker, old, i, [&](const control::Outcome& each) { outcome = each; });
    REDOUBT_CHECK(run_until([&] { return outcome.has_value(); }, Seconds(30)));
    return *outcome;
  }

  bool recovers(std::size_t i) {
    std::optional<control::Outcome> outcome;
    step(i, [&] { machines[i].sentinel->recover({}, [&](const control::Outcome& each) { outcome = each; }); });
    REDOUBT_CHECK(run_until([&] { return outcome.has_value(); }, Seconds(30)));
    return !outcome->refusal;
  }

  void restart(std::size_t i) {
    if (machines[i].sentinel) crash(i);
    start(i);
  }

  const KeyRegisters& registers(std::size_t i) { return dynamic_cast<QuorumStore&>(store(i)).key_registers(); }
  const KeyEra& era(std::size_t i) { return *store(i).state().header.keys; }

 private:
  int changes_ = 0;
};

// Clients read a key, and then replace or delete it by compare-and-swap. What they see must be linearizable.
class KeyClients {
 public:
  explicit KeyClients(KeyFleet& fleet) : fleet_(fleet) {
    fleet.on_key = [this](const control::Entry& entry) { note_value(entry); };
  }

  void act(std::size_t i) {
    const std::string name = fmt::format("{}{}", fleet_.random.below(2) == 0 ? "pages/" : "", fleet_.random.below(2));
    fleet_.step(i, [&] { read(i, name, true); });
  }

  void storm(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      const std::size_t i = fleet_.random.below(3);
      VirtualSentinels::Machine& machine = fleet_.machines[i];
      const std::uint64_t dice = fleet_.random.below(40);
      if (!machine.sentinel) {
        fleet_.start(i);
      } else if (dice < 2) {
        fleet_.crash(i);
      } else if (dice == 2 || machine.cut_off) {
        machine.cut_off = dice < 20;
      } else if (machine.key_disk == KeyDisk::kHung || machine.key_disk == KeyDisk::kFull) {
        machine.key_disk = dice < 20 ? KeyDisk::kSound : machine.key_disk;
      } else if (dice == 3 && machine.key_disk == KeyDisk::kSound) {
        machine.key_disk = fleet_.random.below(2) == 0 ? KeyDisk::kHung : KeyDisk::kFull;
      } else if (dice == 4 && fleet_.store(i).state().header.keys) {
        fleet_.step(i, [&] {
          fleet_.store(i).submit(BeginRewrite{fleet_.era(i).number}, Store::Route::kDirect, [](const auto&) {});
        });
      } else {
        act(i);
      }
      fleet_.run_for(Millis(fleet_.random.below(dice > 36 ? 600 : 15)));
    }
  }

  void heal() {
    fleet_.loss = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      VirtualSentinels::Machine& machine = fleet_.machines[i];
      machine.cut_off = false;
      if (machine.key_disk != KeyDisk::kForgetful) machine.key_disk = KeyDisk::kSound;
      if (!machine.sentinel) fleet_.start(i);
    }
  }

  void check_the_end() {
    heal();
    fleet_.run_for(Seconds(6));
    const auto all_show_the_same = [&] {
      return fleet_.store(0).entries() == fleet_.store(1).entries() &&
             fleet_.store(0).entries() == fleet_.store(2).entries();
    };
    require(fleet_.settle() && fleet_.run_until(all_show_the_same, Seconds(20)), "the sentinels do not agree");
    const std::size_t wanted = reads_ + keys_.size();
    for (const auto& [name, key] : keys_) fleet_.step(0, [&] { read(0, name, false); });
    require(fleet_.run_until([&] { return reads_ >= wanted; }, Seconds(20)), "a key cannot be read");
  }

  std::vector<std::string> violations;
  std::size_t writes = 0;

 private:
  using KeyDisk = VirtualSentinels::KeyDisk;
  struct Key {
    Version seen{};    // The highest that a finished read or write has shown.
    Version dead{};    // The highest that is known to have been replaced or deleted.
    Version doomed{};  // The highest that anyone has tried to delete.
    std::set<Version> swapped;
    std::map<Version, std::string> values;
  };

  void require(bool holds, const std::string& what) {
    if (!holds) violations.push_back(what);
  }

  void note_value(const control::Entry& entry) {
    if (entry.version == Version{}) return;
    const std::string word = entry.value.substr(0, entry.value.find('.'));
    require(keys_[entry.name].values.try_emplace(entry.version, word).first->second == word, "a version repeats");
    require(versions_.try_emplace(word, entry.version).first->second == entry.version, word + " was applied twice");
    require(!refused_.contains(word), word + " was refused");
  }

  void read(std::size_t i, const std::string& name, bool then_write) {
    const Key& key = keys_[name];
    fleet_.store(i).read_keys({.prefix = name}, [=, this, seen = key.seen, dead = key.dead](const control::Keys& keys) {
      if (keys.refusal) return;
      ++reads_;
      Key& now = keys_[name];
      const Version version = keys.entries.empty() ? Version{} : keys.entries.front().version;
      if (keys.entries.empty()) {
        require(now.doomed >= seen, name + " is lost");
        now.dead = std::max(now.dead, seen);
      } else {
        note_value(keys.entries.front());
        require(version >= seen && version > dead, name + " has gone back");
        now.seen = std::max(now.seen, version);
      }
      if (then_write) write(i, name, version);
    });
  }

  void write(std::size_t i, const std::string& name, Version base) {
    const std::string word = fmt::format("<{}>", ++words_);
    control::WriteKey request{0, name, word, base};
    if (fleet_.random.below(30) == 0) request.value->resize(KeyLinks::kWindow * 5 / 2, '.');
    if (base != Version{} && fleet_.random.below(3) == 0) {
      request.value.reset();
      keys_[name].doomed = std::max(keys_[name].doomed, base);
    }
    const Version seen = keys_[name].seen;
    fleet_.store(i).submit(request, Store::Route::kUsual, [=, this](const control::Outcome& outcome) {
      if (outcome.refusal && outcome.refusal->kind == Refusal::Kind::kStale) {
        require(!versions_.contains(word), word + " was refused");
        refused_.insert(word);
      }
      if (outcome.refusal) return;
      ++writes;
      Key& key = keys_[name];
      require(base == Version{} || key.swapped.insert(base).second, "two writes replaced one version of " + name);
      key.dead = std::max(key.dead, base);
      if (!request.value) return;
      require(outcome.version > seen, "a version of " + name + " is not new");
      note_value({name, word, outcome.version});
      key.seen = std::max(key.seen, outcome.version);
    });
  }

  KeyFleet& fleet_;
  std::map<std::string, Key> keys_;
  std::map<std::string, Version> versions_;  // Of each word.
  std::set<std::string> refused_;
  std::size_t words_ = 0;
  std::size_t reads_ = 0;
};

using Values = std::map<std::string, std::string>;
using KeyDisk = VirtualSentinels::KeyDisk;
const std::vector<std::string> kNoViolations;

std::vector<std::string> violations_in_a_storm(KeyFleet& fleet) {
  KeyClients clients(fleet);
  fleet.loss = 0.02;
  clients.storm(600);
  clients.check_the_end();
  if (clients.writes < 10) clients.violations.emplace_back("hardly a write succeeded");
  return clients.violations;
}

TEST(QuorumKeys, AreLinearizableThroughLossCrashesBadDisksAndRewrites) {
  for_each_seed([](std::uint64_t seed) {
    KeyFleet fleet(seed);
    EXPECT_EQ(violations_in_a_storm(fleet), kNoViolations);
  });
}

TEST(QuorumKeys, AreLinearizableWhileEverySentinelIsReplacedInTurn) {
  for_each_seed([](std::uint64_t seed) {
    KeyFleet fleet(seed);
    KeyClients clients(fleet);
    for (std::size_t i = 0; i < 3; ++i) {
      const SentinelId old = fleet.lose_disk(i);
      for (int attempt = 0; attempt < 20 && !fleet.settle(Seconds(attempt == 0 ? 0 : 3)); ++attempt) {
        fleet.begin_replacing((i + 1) % 3, old, i, [](const control::Outcome&) {});
        fleet.loss = 0.02;
        clients.storm(attempt < 2 ? 100 : 0);
        clients.heal();
      }
      ASSERT_TRUE(fleet.settle());
    }
    clients.check_the_end();
    EXPECT_EQ(clients.violations, kNoViolations);
  });
}

TEST(QuorumKeys, MoveOutOfTheTopologysRegisterWholeThroughCrashes) {
  for_each_seed([](std::uint64_t seed) {
    KeyFleet fleet(seed, as_first_format);
    Values kept;
    for (int n = 0; n < 40; ++n) fleet.write(n % 3, fmt::format("kept/{}", n), kept[fmt::format("kept/{}", n)] = "old");
    const Version version = fleet.store(0).entries().find("kept/0")->version;
    KeyClients clients(fleet);
    fleet.on_key = {[](const control::Entry& entry) {
      EXPECT_FALSE(entry.name.starts_with("kept/") && entry.version == Version{}) << entry.name << " vanished";
    }};
    clients.storm(100);
    ASSERT_FALSE(fleet.machines[0].disk.chosen.header.keys);
    // The power fails again and again, at every stage of the move.
    fleet.tamper = {};
    for (int cut = 0; cut < 12; ++cut) {
      clients.heal();
      fleet.run_until([&] { return fleet.store(cut % 3).state().header.keys.has_value(); }, Seconds(5));
      clients.storm(static_cast<int>(fleet.random.below(4)));
      for (std::size_t i = 0; i < 3; ++i) fleet.restart(i);
    }
    fleet.on_key = [](const control::Entry&) {};
    clients.storm(100);
    clients.check_the_end();
    EXPECT_EQ(clients.violations, kNoViolations);
    EXPECT_TRUE(fleet.store(1).state().entries.empty());
    EXPECT_EQ(fleet.read(1, "kept/"), kept);
    EXPECT_FALSE(fleet.ask(2, control::WriteKey{0, "kept/0", "new", version}).refusal);
  });
}

TEST(QuorumKeys, TheCheckCatchesSabotage) {
  const auto is_caught = [](const std::function<void(KeyFleet&)>& sabotage) {
    for (std::uint64_t seed = 1; seed <= 8; ++seed) {
      KeyFleet fleet(seed);
      sabotage(fleet);
      const std::vector<std::string> violations = violations_in_a_storm(fleet);
      if (std::ranges::any_of(violations, [](const std::string& each) {
            return each.ends_with("is lost") || each.ends_with("gone back") || each.ends_with("repeats");
          })) {
        return true;
      }
    }
    return false;
  };
  EXPECT_TRUE(is_caught([](KeyFleet& fleet) {
    for (VirtualSentinels::Machine& machine : fleet.machines) machine.key_disk = KeyDisk::kForgetful;
  }));
  EXPECT_TRUE(is_caught([](KeyFleet& fleet) {
    fleet.tamper = [](std::size_t, std::size_t, PeerMessage& message) {
      if (auto* list = key_message_in<KeyList>(message)) list->marks.clear();
      return true;
    };
  }));
}

TEST(QuorumKeys, OutliveEveryVoterThatTookThem) {
  KeyFleet fleet(1, without_catching_up);
  fleet.crash(2);
  Values kept;
  for (int n = 0; n < 300; ++n) fleet.write(0, std::to_string(n), kept[std::to_string(n)] = "value");
  fleet.start(2);
  for (const std::size_t i : {0, 1}) {
    ASSERT_TRUE(fleet.settle());
    ASSERT_FALSE(fleet.replace(2, fleet.lose_disk(i), i).refusal);
  }
  fleet.crash(2);
  EXPECT_EQ(fleet.read(1, ""), kept);
}

TEST(QuorumKeys, TheNextChangeOfVotersWaitsForTheRewrite) {
  KeyFleet fleet(1);
  fleet.write(0, "key", "value");
  fleet.machines[1].key_disk = KeyDisk::kHung;
  const control::Outcome first = fleet.replace(0, fleet.lose_disk(2), 2);
  ASSERT_TRUE(first.refusal);
  EXPECT_NE(first.refusal->reason.find("still rewriting"), std::string::npos);
  EXPECT_TRUE(fleet.changes_topology(0));
  const control::Propose removal{.change = RemoveVoter{fleet.machines[1].id}};
  EXPECT_EQ(fleet.ask(0, removal).refusal, conflict("another change of the sentinels is under way"));
  fleet.machines[1].key_disk = KeyDisk::kSound;
  ASSERT_TRUE(fleet.settle());
  EXPECT_FALSE(fleet.ask(0, removal).refusal);
}

TEST(QuorumKeys, AVoterRefusesARoundThatNamesAnOlderSetEvenAfterARestart) {
  KeyFleet fleet(1);
  fleet.write(0, "key", "value");
  const std::uint64_t old_era = fleet.era(0).number;
  const State before = fleet.store(1).state();
  ASSERT_FALSE(fleet.replace(0, fleet.lose_disk(2), 2).refusal);
  fleet.crash(1);
  fleet.machines[1].disk.chosen = before;  // That record is not synced.
  fleet.machines[0].cut_off = fleet.machines[2].cut_off = true;
  fleet.start(1);
  ASSERT_EQ(fleet.era(1).number, old_era);
  const KeyCopy late{"late", {{old_era, 1000, 1}, Version{1}, false, {1}}, "value"};
  fleet.step(1, [&] { fleet.store(1).receive(fleet.machines[0].id, KeyParcel{KeyAccept{late}}); });
  EXPECT_FALSE(fleet.registers(1).find("late").vote());
}

TEST(QuorumKeys, DeletedKeysAreClearedAwayWithAVoterDownAndDoNotComeBack) {
  KeyFleet fleet(1);
  fleet.write(0, "kept", "value");
  const Version first = fleet.write(0, "gone", "value");
  ASSERT_TRUE(
      fleet.run_until([&] { return fleet.machines[2].disk.keys.keys["gone"].state.learnt.has_value(); }, Seconds(5)));
  fleet.crash(2);
  fleet.write(0, "gone", std::nullopt);
  for (int n = 0; n < 1000; ++n) {
    fleet.write(n % 2, fmt::format("pages/{}", n), "value");
    fleet.write(n % 2, fmt::format("pages/{}", n), std::nullopt);
    ASSERT_LT(fleet.machines[1].disk.keys.keys.size(), 400U);
  }
  ASSERT_FALSE(fleet.machines[1].disk.keys.keys.contains("gone"));
  fleet.crash(0);
  fleet.start(2);
  ASSERT_NE(fleet.store(2).entries().find("gone"), nullptr);
  fleet.on_key = [](const control::Entry& entry) { EXPECT_NE(entry.name, "kept"); };
  EXPECT_TRUE(fleet.run_until([&] { return values_of(fleet.store(2).entries()).size() == 1; }, Seconds(10)));
  EXPECT_EQ(fleet.read(2, ""), (Values{{"kept", "value"}}));
  EXPECT_GT(fleet.write(2, "gone", "again"), first);
}

TEST(QuorumKeys, TheTopologyChangesWhileEveryDiskOfKeysHangs) {
  KeyFleet fleet(1);
  for (VirtualSentinels::Machine& machine : fleet.machines) machine.key_disk = KeyDisk::kHung;
  std::size_t answered = 0;
  fleet.step(0, [&] {
    for (int n = 0; n < 1000; ++n) {
      fleet.store(0).submit(control::WriteKey{0, std::to_string(n), "value"}, Store::Route::kUsual,
                            [&](const control::Outcome&) { ++answered; });
    }
  });
  fleet.run_for(Millis(100));
  EXPECT_TRUE(fleet.changes_topology(0));
  EXPECT_TRUE(fleet.changes_topology(1));
  EXPECT_EQ(answered, 0U);
  EXPECT_TRUE(fleet.run_until([&] { return answered == 1000; }, Seconds(20)));
}

TEST(QuorumKeys, AFloodOfThemLeavesLittleAheadOfAVote) {
  constexpr std::size_t kWrites = 6;
  KeyFleet fleet(1);
  std::size_t bytes = 0;
  fleet.tamper = [&](std::size_t from, std::size_t to, PeerMessage& message) {
    if (from == 0 && to == 2 && std::holds_alternative<KeyParcel>(message)) bytes += encode(message).size();
    return from != 2 || !std::holds_alternative<KeyReceipt>(message);  // As if the parcels were still on their way.
  };
  std::size_t written = 0;
  fleet.step(0, [&] {
    for (std::size_t n = 0; n < kWrites; ++n) {
      fleet.store(0).submit(control::WriteKey{0, std::to_string(n), std::string(control::kLongestEntry, 'x')},
                            Store::Route::kUsual, [&](const auto& outcome) { written += outcome.refusal ? 0 : 1; });
    }
  });
  EXPECT_TRUE(fleet.changes_topology(0));
  EXPECT_LT(written, kWrites);
  ASSERT_TRUE(fleet.run_until([&] { return written == kWrites; }, Seconds(5)));
  EXPECT_LT(bytes, 2 * KeyLinks::kWindow);
  fleet.tamper = {};
  EXPECT_TRUE(fleet.run_until([&] { return fleet.store(2).entries() == fleet.store(0).entries(); }, Seconds(30)));
}

TEST(QuorumKeys, OneKeyCostsTheSameAmongMany) {
  KeyFleet fleet(1);
  const auto cost = [&] {
    fleet.run_for(Seconds(3));
    std::size_t bytes = 0;
    fleet.tamper = [&](std::size_t, std::size_t, PeerMessage& message) {
      if (std::holds_alternative<KeyParcel>(message)) bytes += encode(message).size();
      return true;
    };
    fleet.write(1, "pages/one", "value");
    fleet.read(2, "pages/one");
    fleet.run_for(Seconds(3));
    fleet.tamper = {};
    return bytes;
  };
  const std::size_t alone = cost();
  for (int n = 0; n < 500; ++n) fleet.write(0, fmt::format("pages/{}", n), "value");
  EXPECT_LT(cost(), alone * 3 / 2);
}

TEST(QuorumKeys, FullDisksRefuseWritesAndStopNothingElse) {
  KeyFleet fleet(1);
  fleet.write(0, "key", "old");
  fleet.machines[0].key_disk = KeyDisk::kFull;
  fleet.write(0, "key", "new");
  fleet.machines[1].key_disk = KeyDisk::kFull;
  const control::Outcome refused = fleet.ask(2, control::WriteKey{0, "key", "refused"});
  EXPECT_EQ(refused.refusal, unavailable("too few sentinels can write to their disks: the disk is full"));
  EXPECT_EQ(fleet.read(1, "key"), (Values{{"key", "new"}}));
  EXPECT_TRUE(fleet.changes_topology(0));
  fleet.machines[0].key_disk = KeyDisk::kSound;
  fleet.run_for(Seconds(1));
  fleet.restart(0);
  EXPECT_EQ(fleet.store(0).entries().find("key")->value, "new");
  ASSERT_TRUE(fleet.settle());
  fleet.write(1, "key", "newest");
}

TEST(QuorumKeys, SurviveAForcedRecoveryWithVersionsPastTheLostOnes) {
  KeyFleet fleet(1);
  fleet.write(2, "key", "seen");
  fleet.run_for(Seconds(1));
  fleet.crash(2);
  const Version lost = fleet.write(0, "key", "lost");
  ASSERT_FALSE(fleet.ask(0, BeginRewrite{fleet.era(0).number}).refusal);
  ASSERT_TRUE(fleet.settle());
  // The survivor hears that its copy is outdated, and the others are lost before it has caught up.
  fleet.tamper = [](std::size_t, std::size_t, PeerMessage& message) {
    return !std::holds_alternative<KeyParcel>(message);
  };
  fleet.start(2);
  ASSERT_TRUE(fleet.run_until([&] { return fleet.era(2) == fleet.era(0); }, Seconds(5)));
  fleet.crash(0);
  fleet.crash(1);
  fleet.run_for(Seconds(2));
  ASSERT_TRUE(fleet.recovers(2));
  ASSERT_TRUE(fleet.settle());
  EXPECT_EQ(fleet.read(2, ""), (Values{{"key", "seen"}}));
  EXPECT_GT(fleet.write(2, "key", "later"), lost);
}

TEST(QuorumKeys, AForcedRecoveryEndsAChangeWhoseFormerVotersAreLost) {
  KeyFleet fleet(1);
  fleet.write(0, "key", "value");
  fleet.machines[1].key_disk = KeyDisk::kHung;
  ASSERT_TRUE(fleet.replace(0, fleet.lose_disk(2), 2).refusal);
  EXPECT_FALSE(fleet.recovers(0));
  fleet.crash(1);
  EXPECT_TRUE(fleet.ask(0, control::WriteKey{0, "key", "refused"}).refusal);
  ASSERT_TRUE(fleet.recovers(0));
  ASSERT_TRUE(fleet.settle());
  EXPECT_EQ(fleet.store(2).topology().voters.size(), 3U);
  EXPECT_EQ(fleet.read(2, ""), (Values{{"key", "value"}}));
}

TEST(QuorumKeys, OneSentinelThatWasNotRestoredBringsThemBack) {
  KeyFleet fleet(1);
  fleet.write(0, "changed", "old");
  fleet.write(0, "deleted", "old");
  fleet.run_for(Seconds(1));
  const std::array copies{fleet.machines[0].disk, fleet.machines[1].disk};
  fleet.write(2, "deleted", std::nullopt);
  ASSERT_FALSE(fleet.ask(0, BeginRewrite{fleet.era(0).number}).refusal);
  ASSERT_TRUE(fleet.settle());
  fleet.write(2, "changed", "new");
  fleet.run_for(Seconds(1));
  for (const std::size_t i : {0, 1}) fleet.crash(i);
  for (const std::size_t i : {0, 1}) fleet.machines[i].disk = copies[i];
  for (const std::size_t i : {0, 1}) fleet.start(i);
  EXPECT_TRUE(fleet.run_until([&] { return fleet.store(0).entries() == fleet.store(2).entries(); }, Seconds(10)));
  EXPECT_EQ(fleet.read(1, ""), (Values{{"changed", "new"}}));
}

TEST(QuorumKeys, GoOnWhenOnlyTheTopologyWasRestored) {
  KeyFleet fleet(1);
  fleet.run_for(Seconds(1));
  std::vector<Saved> copies;
  for (const VirtualSentinels::Machine& machine : fleet.machines) copies.push_back(machine.disk);
  ASSERT_FALSE(fleet.ask(0, BeginRewrite{fleet.era(0).number}).refusal);
  ASSERT_TRUE(fleet.settle());
  fleet.write(0, "key", "value");
  for (std::size_t i = 0; i < 3; ++i) {
    fleet.crash(i);
    copies[i].keys = fleet.machines[i].disk.keys;
    fleet.machines[i].disk = copies[i];
  }
  for (std::size_t i = 0; i < 3; ++i) fleet.start(i);
  ASSERT_TRUE(fleet.settle());
  EXPECT_EQ(fleet.read(1, ""), (Values{{"key", "value"}}));
}

}  // namespace
}  // namespace redoubt::sentinel
