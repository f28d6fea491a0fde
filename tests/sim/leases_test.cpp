// Which reads a lease lets through, and what waits for a lease to run out.
#include <gmock/gmock.h>

#include "tests/sim/actors/steady_writer.h"
#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

using namespace std::chrono_literals;

// Detection is fixed, so a lease lasts for 100 ms and a replica that pauses is waited for.
class Leased : public ScriptedFleet {
 protected:
  static constexpr const char* kHeld = "(no reply yet)";

  void SetUp() override {
    build({.down_after = 1000ms, .leased = true, .default_limits = true});
    ASSERT_EQ(connect(primary()).run("MSET", "a", "old", "b", "old", "other", "old"), "OK");
  }

  std::string soon(const Host& host, Words words) {
    Session session = connect(host);
    session.send(std::move(words));
    return session.reply(5ms);
  }

  // The primary has fresh leases, and runs a write that one replica will not confirm for a while.
  void leave_unconfirmed(Words write) {
    ASSERT_EQ(connect(primary()).run("SET", "fresh", "leases"), "OK");
    replica().pause(300ms);
    ASSERT_EQ(soon(primary(), {"GET", "a"}), "old");
    ASSERT_EQ(soon(primary(), std::move(write)), kHeld);
  }

  void expect_held_until_confirmed(const std::vector<std::pair<Words, std::string>>& reads) {
    std::vector<Session> sessions;
    for (const auto& [words, reply] : reads) sessions.emplace_back(connect(primary())).send(words);
    simulation_->run_for(200ms);
    for (std::size_t i = 0; i < reads.size(); ++i) EXPECT_EQ(sessions[i].reply({}), kHeld) << reads[i].first.front();
    for (std::size_t i = 0; i < reads.size(); ++i) EXPECT_EQ(sessions[i].reply(), reads[i].second);
  }
};

TEST_F(Leased, AReadWaitsForAnUnconfirmedWriteOfAnyOfItsKeys) {
  leave_unconfirmed({"MSET", "a", "new", "b", "new"});
  EXPECT_EQ(soon(primary(), {"GET", "other"}), "old");
  expect_held_until_confirmed({{{"GET", "a"}, "new"}, {{"GET", "b"}, "new"}, {{"MGET", "other", "b"}, "[old, new]"}});
}

TEST_F(Leased, AReadWithoutKeysWaitsForAnyUnconfirmedWrite) {
  leave_unconfirmed({"SET", "c", "new"});
  expect_held_until_confirmed(
      {{{"DBSIZE"}, "5"}, {{"KEYS", "c"}, "[c]"}, {{"SCAN", "0", "MATCH", "c", "COUNT", "100000"}, "[0, [c]]"}});
}

TEST_F(Leased, AReadOfKeysThatItDoesNotNameWaitsForAnyUnconfirmedWrite) {
  ASSERT_EQ(connect(primary()).run("RPUSH", "names", "b"), "1");
  leave_unconfirmed({"SET", "b", "new"});
  expect_held_until_confirmed({{{"EVAL_RO", "return redis.call('GET', 'b')", "1", "other"}, "new"},
                               {{"EVAL", "#!lua flags=no-writes\nreturn redis.call('GET', 'b')", "1", "other"}, "new"},
                               {{"SORT_RO", "names", "BY", "nosort", "GET", "*"}, "[new]"}});
}

TEST_F(Leased, AReadWaitsForAScriptsWriteOfAKeyThatItDidNotName) {
  leave_unconfirmed({"EVAL", "redis.call('SET', 'b', 'new')", "1", "a"});
  expect_held_until_confirmed({{{"GET", "b"}, "new"}});
}

TEST_F(Leased, AReadWaitsForAnUnconfirmedFlush) {
  leave_unconfirmed({"FLUSHALL"});
  expect_held_until_confirmed({{{"GET", "other"}, "(nil)"}});
}

TEST_F(Leased, AReadWaitsForAnUnconfirmedSwapOfDatabases) {
  leave_unconfirmed({"SWAPDB", "0", "1"});
  expect_held_until_confirmed({{{"GET", "other"}, "(nil)"}});
}

TEST_F(Leased, AReadWaitsOnceALeaseHasRunOut) {
  leave_unconfirmed({"SET", "a", "new"});
  simulation_->run_for(100ms);
  EXPECT_EQ(soon(primary(), {"GET", "other"}), kHeld);
}

TEST_F(Leased, ReadsAloneKeepTheLeasesRunning) {
  Session reader = connect(primary());
  for (int read = 0; read < 10; ++read) {
    EXPECT_EQ(reader.run("GET", "a"), "old");
    simulation_->run_for(500ms);
  }
  isolate(primary(), 1s);
  EXPECT_EQ(soon(primary(), {"GET", "a"}), "old");
}

TEST_F(Leased, ASwitchoverDoesNotWaitForALease) {
  const SteadyWriter& writer = *new SteadyWriter(fleet(), simulation_->oracle.watch, 2ms);
  simulation_->run_for(1s);
  const NodeHost& old_primary = primary();
  const Instant began = fleet().world.now();
  ask("POST", "/groups/a/switchover");
  simulation_->run_for(1s);
  EXPECT_NE(&primary(), &old_primary);
  EXPECT_LT(writer.longest_gap(began), 50ms);
}

TEST_F(Leased, AFailoverWaitsForTheLeaseEvenIfThePrimaryIsKnownToBeDead) {
  const SteadyWriter& writer = *new SteadyWriter(fleet(), simulation_->oracle.watch, 2ms);
  simulation_->run_for(1s);
  const Instant began = fleet().world.now();
  primary().kill();
  simulation_->run_for(1s);
  EXPECT_THAT(writer.longest_gap(began), testing::AllOf(testing::Gt(100ms), testing::Lt(150ms)));
}

}  // namespace
}  // namespace redoubt::sim
