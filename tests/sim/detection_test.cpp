// How soon a group gets over a silent or half-broken member, and that it stays calm otherwise. Time is virtual, so
// these tests assert durations. Each runs on several seeds, and ends by checking that no acknowledged write was lost.
#include <gmock/gmock.h>

#include "tests/sim/actors/steady_writer.h"
#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

struct Variant {
  bool adaptive = false;
  std::uint64_t seed = 0;
};

void PrintTo(const Variant& variant, std::ostream* out) {
  *out << (variant.adaptive ? "adaptive_" : "fixed_") << variant.seed;
}

// REDOUBT_SIM_VARIANTS=COUNT runs each test on more seeds.
std::vector<Variant> variants(std::initializer_list<bool> modes) {
  const char* setting = std::getenv("REDOUBT_SIM_VARIANTS");
  std::vector<Variant> all;
  for (const bool adaptive : modes) {
    for (std::uint64_t seed = 1; seed <= (setting != nullptr ? std::stoull(setting) : 2); ++seed)
      all.push_back({adaptive, seed});
  }
  return all;
}

class LoadedGroup : public ScriptedFleet, public testing::WithParamInterface<Variant> {
 protected:
  // Returns when the load has run for a while. The seed decides where in each period the next fault falls.
  void start(Scenario scenario = {}, Micros thought = 4ms) {
    scenario.seed = GetParam().seed;
    scenario.adaptive = GetParam().adaptive;
    scenario.down_after = 1000ms;
    scenario.default_limits = true;
    build(scenario);
    writer_ = new SteadyWriter(fleet(), simulation_->oracle.watch, thought);
    pass(1s + fleet().world.up_to(1s));
    simulation_->oracle.watch.happened.connect([this](const topology::Event& event) { events_.push_back(event); });
    began_ = now();
  }

  void TearDown() override {
    EXPECT_EQ(writer_->writes_missing_from(primary()), 0U);
    EXPECT_EQ(count("possible_loss"), 0U);
    ScriptedFleet::TearDown();
  }

  Instant now() { return fleet().world.now(); }
  void pass(Micros duration) { simulation_->run_for(duration); }
  std::int64_t longest_gap_ms(Instant since) { return std::chrono::ceil<Millis>(writer_->longest_gap(since)).count(); }

  std::vector<std::string> messages(std::string_view kind) {
    std::vector<std::string> found;
    for (const topology::Event& event : events_) {
      if (event.kind.name() == kind) found.push_back(event.message);
    }
    return found;
  }
  std::vector<std::string> failovers() { return messages("failover"); }
  std::vector<std::string> drops() { return messages("replica_out_of_sync"); }

  SentinelHost& first_sentinel() {
    const net::Address& address = simulation_->oracle.watch.topology().voters.front().address;
    return *std::ranges::find(fleet().sentinels, address, &Host::address);
  }

  // The fault has ended.
  void expect_whole_again() {
    pass(3s);
    const Instant calm = now();
    pass(1s);
    EXPECT_LT(longest_gap_ms(calm), 50);
    writer_->stop();
    EXPECT_TRUE(simulation_->run_until([&] { return ailment_of(fleet(), simulation_->oracle.watch).empty(); }, 40s))
        << ailment_of(fleet(), simulation_->oracle.watch);
  }

  // For a fault of the primary's that lasts for ten seconds.
  void expect_replacement(const std::string& cause, Millis most) {
    pass(10s);
    EXPECT_THAT(failovers(), ElementsAre(HasSubstr("The old primary " + cause)));
    EXPECT_LE(longest_gap_ms(began_), most.count());
    expect_whole_again();
    EXPECT_EQ(failovers().size(), 1U);
  }

  // For a fault of a replica's that lasts this long. Fixed detection takes several drops to keep the replica out.
  static Seconds slow_spell() { return GetParam().adaptive ? 20s : 60s; }

  void expect_few_stalls() {
    pass(slow_spell());
    EXPECT_LT(writer_->stalled_share(began_), GetParam().adaptive ? 0.03 : 0.15);
    EXPECT_THAT(failovers(), SizeIs(0));
  }

  void expect_drop(const Host& slow) {
    EXPECT_THAT(drops(), Contains(HasSubstr(to_string(slow.address()) + " is no longer in sync: it ")));
  }

  SteadyWriter* writer_ = nullptr;
  Instant began_;
  std::vector<topology::Event> events_;
};

class Adaptive : public LoadedGroup {};
class HalfBroken : public LoadedGroup {};
class Calm : public LoadedGroup {};
INSTANTIATE_TEST_SUITE_P(, Adaptive, testing::ValuesIn(variants({true})), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, HalfBroken, testing::ValuesIn(variants({true, false})), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Calm, testing::ValuesIn(variants({true})), testing::PrintToStringParamName());

TEST_P(Adaptive, WritesResumeWithin100MsOfLosingThePrimarysHost) {
  start();
  primary().cut_power();
  first_sentinel().cut_power();
  pass(2s);
  EXPECT_LE(longest_gap_ms(began_), 100);
  ASSERT_EQ(failovers().size(), 1U);
  const auto& timeout =
      std::ranges::find(events_, topology::EventKind("failover"), &topology::Event::kind)->explanation->timeout;
  EXPECT_THAT(timeout.value_or(topology::Timeout()).reason,
              HasSubstr("detection is adaptive: a replica heard nothing"));
}

TEST_P(Adaptive, LeasesAddNothingToTheLossOfThePrimarysHost) {
  start({.leased = true});
  primary().cut_power();
  first_sentinel().cut_power();
  pass(2s);
  EXPECT_LE(longest_gap_ms(began_), 100);
}

TEST_P(Adaptive, ADropThatFollowsAFailoverWaitsForNothing) {
  start({.nodes_per_group = 4});
  const NodeHost& old_primary = primary();
  primary().kill();
  const auto serves = [&] { return &primary() != &old_primary && primary().node().membership.role().is_primary(); };
  for (int step = 0; step < 100 && !serves(); ++step) pass(1ms);
  pass(5ms);
  std::ranges::find_if(fleet().nodes, [&](const NodeHost& host) {
    return host.is_up() && &host != &primary();
  })->kill();
  pass(20ms);
  EXPECT_THAT(drops(), ElementsAre(HasSubstr("its link closed")));
}

TEST_P(Adaptive, WritesResumeWithin60MsOfLosingAReplicasHost) {
  start();
  replica().cut_power();
  first_sentinel().cut_power();
  pass(2s);
  EXPECT_LE(longest_gap_ms(began_), 60);
  EXPECT_THAT(drops(), ElementsAre(HasSubstr("it was silent for")));
  EXPECT_THAT(failovers(), SizeIs(0));
}

TEST_P(Adaptive, TheOnlyReplicaIsNotDroppedQuickly) {
  start({.nodes_per_group = 2});
  replica().cut_power();
  pass(950ms);
  EXPECT_THAT(drops(), SizeIs(0));
  pass(1s);
  EXPECT_THAT(drops(), ElementsAre(HasSubstr("for 1000 ms")));
}

TEST_P(Adaptive, AReplicaThatMinInSyncNeedsIsNotDroppedQuickly) {
  start({.min_in_sync = 3});
  replica().pause(900ms);
  expect_whole_again();
  EXPECT_THAT(drops(), SizeIs(0));
}

TEST_P(Adaptive, TheOnlyPromotableReplicaIsNotDroppedQuickly) {
  start();
  ASSERT_EQ(ask("PATCH", "/nodes/" + group().find(other_replica().address())->id.text, {{"priority", 0}}), 200);
  replica().pause(900ms);
  pass(2s);
  EXPECT_THAT(drops(), SizeIs(0));
  other_replica().pause(900ms);
  pass(100ms);
  EXPECT_EQ(drops().size(), 1U);
}

TEST_P(Adaptive, OfTwoReplicasThatFallSilentOneStays) {
  start({.min_in_sync = 1});
  replica().pause(900ms);
  pass(100ms);
  other_replica().pause(700ms);
  pass(790ms);
  EXPECT_THAT(drops(), ElementsAre(HasSubstr(to_string(replica().address()))));
}

TEST_P(HalfBroken, APrimaryThatCannotReachItsReplicasIsReplaced) {
  start();
  sever(primary(), replica(), 10s);
  sever(primary(), other_replica(), 10s);
  expect_replacement("could not reach its replicas", GetParam().adaptive ? 100ms : 1300ms);
}

TEST_P(HalfBroken, APrimaryWhoseDiskIsFullIsReplaced) {
  start();
  primary().disk.full_until = now() + 10s;
  expect_replacement("could not write to its disk", 200ms);
}

TEST_P(HalfBroken, APrimaryWhoseDiskTakesNothingIsReplaced) {
  start();
  primary().disk.full_until = primary().disk.failing_until = now() + 10s;
  expect_replacement("could not write to its disk", 200ms);
}

TEST_P(HalfBroken, APrimaryWhoseSyncHangsIsReplaced) {
  start();
  primary().disk.on_sync = [&world = fleet().world, until = now() + 10s] { world.block(until - world.now()); };
  expect_replacement("was waiting for a disk that hung", GetParam().adaptive ? 700ms : 1300ms);
}

TEST_P(HalfBroken, APrimaryWhoseEveryDiskCallHangsIsReplaced) {
  start();
  primary().disk.hung_until = now() + 10s;
  expect_replacement("was waiting for a disk that hung", 2400ms);
}

TEST_P(HalfBroken, AReplicaThatLosesPacketsDoesNotStallWrites) {
  start({.persistence = Persistence::kNone}, 10ms);
  NodeHost& lossy = replica();
  lossy.loss = 0.05;
  expect_few_stalls();
  // An adaptive primary has lost packets repeated at once, so it need not drop the replica.
  if (!GetParam().adaptive) expect_drop(lossy);
  lossy.loss = 0;
  expect_whole_again();
}

TEST_P(HalfBroken, AReplicaThatPauses800MsInEachSecondIsDropped) {
  start({.persistence = Persistence::kNone}, 25ms);
  replica().throttle(800ms, 1s, slow_spell());
  expect_few_stalls();
  expect_drop(replica());
  expect_whole_again();
}

TEST_P(HalfBroken, AReplicaThatTakes500MsToSyncIsDropped) {
  start({}, 25ms);
  NodeHost& slow = replica();
  slow.disk.on_sync = [&world = fleet().world, until = now() + slow_spell()] {
    if (world.now() < until) world.block(500ms);
  };
  expect_few_stalls();
  expect_drop(slow);
  expect_whole_again();
}

TEST_P(HalfBroken, WritesResumeWithinASecondOfTheEndOfATotalPartition) {
  start();
  for (const Host* host : fleet().hosts) isolate(*host, 15s);
  pass(15s);
  EXPECT_GT(longest_gap_ms(began_), 14'900);
  const Instant healed = now();
  pass(1s);
  EXPECT_LT(longest_gap_ms(healed), 1000);
  const Instant resumed = now();
  pass(3s);
  EXPECT_LT(longest_gap_ms(resumed), 100);
  expect_whole_again();
}

TEST_P(HalfBroken, APrimaryStaysWhenEveryDiskIsFull) {
  start();
  writer_->stop();
  pass(20ms);
  for (NodeHost& host : fleet().nodes) host.disk.full_until = now() + 15s;
  // Too large for the room in a file's last block, so that every node finds out before the sentinels look.
  for (SentinelHost& host : fleet().sentinels) host.pause(5ms);
  EXPECT_EQ(connect(primary()).run("SET", "large", std::string(1000, 'x')), "(closed)");
  writer_->resume();
  pass(15s);
  EXPECT_GT(longest_gap_ms(began_), 14'000);
  EXPECT_EQ(count("switchover_aborted"), 0U);
  EXPECT_THAT(failovers(), SizeIs(0));
  expect_whole_again();
  EXPECT_LE(failovers().size(), 1U);  // A replica may be the first to find that there is room again.
}

TEST_P(HalfBroken, APrimaryStaysWhenNoNodeReachesAnother) {
  start();
  for (const NodeHost& one : fleet().nodes) {
    for (const NodeHost& other : fleet().nodes) fleet().network.cut(one, other, 15s);
  }
  pass(15s);
  EXPECT_GT(longest_gap_ms(began_), 13'900);  // A write that one replica had confirmed ends when the other is dropped.
  EXPECT_THAT(failovers(), SizeIs(0));
  expect_whole_again();
}

TEST_P(HalfBroken, OneBrokenLinkCostsAReplicaAndNotThePrimary) {
  start();
  sever(primary(), replica(), 15s);
  pass(15s);
  EXPECT_EQ(drops().size(), 1U);
  expect_whole_again();
  EXPECT_THAT(failovers(), SizeIs(0));
}

TEST_P(HalfBroken, TwoNodesWithFullDisksDoNotTakeTurns) {
  start({.nodes_per_group = 2});
  NodeHost& first = primary();
  first.disk.full_until = now() + 30s;
  pass(1s);
  ASSERT_NE(&primary(), &first);
  primary().disk.full_until = first.disk.full_until;
  pass(28s);
  EXPECT_EQ(failovers().size(), 1U);
}

TEST_P(Calm, UnderOnePercentOfLoss) {
  start({.persistence = Persistence::kNone}, 20ms);
  for (Host* host : fleet().hosts) host->loss = 0.005;  // At each end.
  pass(3min);
  EXPECT_THAT(failovers(), SizeIs(0));
  EXPECT_THAT(drops(), SizeIs(testing::Le(2)));
}

TEST_P(Calm, AtADistanceWithJitter) {
  start({.persistence = Persistence::kNone, .latency = 20ms}, 20ms);
  pass(3min);
  EXPECT_THAT(failovers(), SizeIs(0));
  EXPECT_THAT(drops(), SizeIs(0));
}

TEST_P(Calm, AThrottledPrimaryIsReplacedOnceAtMost) {
  start({.persistence = Persistence::kNone}, 20ms);
  primary().throttle(80ms, 100ms, 1min);
  pass(1min);
  EXPECT_LE(failovers().size(), 1U);
  expect_whole_again();
}

TEST_P(Calm, ThrottledNodesHaveOneFailoverAtMost) {
  start({.persistence = Persistence::kNone}, 20ms);
  for (NodeHost& host : fleet().nodes) {
    host.throttle(80ms, 100ms, 1min);
    pass(fleet().world.up_to(100ms));
  }
  pass(1min);
  EXPECT_LE(failovers().size(), 1U);
  expect_whole_again();
}

TEST_P(Calm, ThroughASlowFork) {
  start({.persistence = Persistence::kNone});
  primary().longest_fork = 600ms;
  for (int save = 0; save < 5; ++save) {
    EXPECT_EQ(connect(primary()).run("BGSAVE"), "Background saving started");
    pass(500ms);
  }
  EXPECT_GT(longest_gap_ms(began_), 100);
  EXPECT_THAT(failovers(), SizeIs(0));
  EXPECT_THAT(drops(), SizeIs(0));
}

TEST_P(Calm, WhenSentinelsStartDuringALongCommand) {
  start();
  primary().post([&world = fleet().world] { world.block(8s); });
  pass(500ms);
  for (SentinelHost& host : fleet().sentinels) {
    host.kill();
    host.start();
  }
  pass(7s);
  for (const SentinelHost& host : fleet().sentinels) {
    EXPECT_THAT(connect(host).run("SENTINEL", "MASTER", "a"), HasSubstr("flags, master,"));
  }
  EXPECT_GT(longest_gap_ms(began_), 7000);
  expect_whole_again();
  EXPECT_THAT(failovers(), SizeIs(0));
}

}  // namespace
}  // namespace redoubt::sim
