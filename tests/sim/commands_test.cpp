// Commands and gates of one real node, with no process and no socket.
#include <gmock/gmock.h>

#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

using namespace std::chrono_literals;
using testing::StartsWith;

class LoneNode : public testing::Test {
 protected:
  LoneNode() {
    host.flags = [] { return Words{"--appendonly", "yes", "--appendfsync", "always"}; };
    start();
  }

  void start() {
    host.start();
    EXPECT_TRUE(simulation.run_until([&] { return host.is_up() && !host.node().persistence.loading(); }));
    client.emplace(simulation, host);
  }

  template <typename... Word>
  std::string run(Word... words) {
    return client->run(words...);
  }
  void advance(Micros duration) { EXPECT_TRUE(simulation.run_for(duration)); }
  Session connect() { return {simulation, host}; }

  Simulation& simulation = scripted({.sentinels = 0, .nodes_per_group = 1});
  NodeHost& host = simulation.fleet.nodes.front();
  std::optional<Session> client;
};

TEST_F(LoneNode, ALockExpires) {
  EXPECT_EQ(run("SET", "lock", "a", "NX", "PX", "300"), "OK");
  advance(250ms);
  EXPECT_EQ(run("SET", "lock", "b", "NX", "PX", "300"), "(nil)");
  advance(51ms);
  EXPECT_EQ(run("GET", "lock"), "(nil)");
}

TEST_F(LoneNode, ASaveDuringARewriteOfAnAofThatIsOffIsNotLeftBehind) {
  EXPECT_EQ(run("CONFIG", "SET", "appendonly", "no"), "OK");
  EXPECT_THAT(run("BGREWRITEAOF"), StartsWith("Background"));
  EXPECT_EQ(run("SET", "order", "paid"), "OK");
  EXPECT_THAT(run("INFO", "persistence"), testing::HasSubstr("aof_rewrite_in_progress:1"));
  EXPECT_EQ(run("SAVE"), "OK");
  advance(1s);
  host.kill();
  start();
  EXPECT_EQ(run("GET", "order"), "paid");
}

TEST_F(LoneNode, AKeyThatNobodyReadsExpiresToo) {
  EXPECT_EQ(run("SET", "session", "a", "EX", "60"), "OK");
  advance(61s);
  EXPECT_EQ(run("DBSIZE"), "0");
}

TEST_F(LoneNode, ABlockedPopGetsTheNextPushOrTimesOut) {
  Session worker = connect();
  worker.send({"BLPOP", "jobs", "30"});
  EXPECT_EQ(worker.reply(29s), "(no reply yet)");
  EXPECT_EQ(run("RPUSH", "jobs", "first"), "1");
  EXPECT_EQ(worker.reply(), "[jobs, first]");
  EXPECT_EQ(worker.run("BLPOP", "jobs", "5"), "(nil)");
}

TEST_F(LoneNode, APauseHoldsWritesAndLetsReadsThrough) {
  EXPECT_EQ(run("CLIENT", "PAUSE", "2000", "WRITE"), "OK");
  Session writer = connect();
  writer.send({"SET", "key", "new"});
  EXPECT_EQ(writer.reply(1900ms), "(no reply yet)");
  EXPECT_EQ(run("GET", "key"), "(nil)");
  EXPECT_EQ(writer.reply(200ms), "OK");
}

TEST_F(LoneNode, TheAccessGateComesBeforeTheMemoryGate) {
  EXPECT_EQ(run("ACL", "SETUSER", "reader", "on", "nopass", "~*", "+get"), "OK");
  EXPECT_EQ(run("SET", "key", "value"), "OK");
  EXPECT_EQ(run("CONFIG", "SET", "maxmemory", "1"), "OK");
  EXPECT_THAT(run("SET", "other", "value"), StartsWith("OOM"));
  EXPECT_EQ(run("AUTH", "reader", "any"), "OK");
  EXPECT_THAT(run("SET", "other", "value"), StartsWith("NOPERM"));
  EXPECT_EQ(run("GET", "key"), "value");
}

TEST_F(LoneNode, AReplyWaitsForTheDisk) {
  host.disk.hung_until = simulation.fleet.world.now() + 3s;
  client->send({"SET", "key", "value"});
  EXPECT_EQ(client->reply(2900ms), "(no reply yet)");
  EXPECT_EQ(client->reply(), "OK");
}

TEST_F(LoneNode, AFullDiskRefusesWritesUntilItHasRoom) {
  EXPECT_EQ(run("SET", "key", "old"), "OK");
  host.disk.full_until = simulation.fleet.world.now() + 5s;
  EXPECT_EQ(connect().run("SET", "big", std::string(1000, 'x')), "(closed)");
  EXPECT_THAT(run("SET", "key", "new"), StartsWith("MISCONF"));
  EXPECT_EQ(run("GET", "key"), "old");
  advance(6s);
  EXPECT_EQ(run("SET", "key", "new"), "OK");
}

TEST_F(LoneNode, DefinitionsSurviveARewriteInEitherFormatAndAPowerCut) {
  const std::string library = "#!lua name=shop\nredis.register_function('one', function() return 1 end)";
  EXPECT_EQ(run("FUNCTION", "LOAD", library), "shop");
  const std::string script = run("SCRIPT", "LOAD", "return 2");
  EXPECT_EQ(run("FT.CREATE", "items", "SCHEMA", "colour", "TAG"), "OK");
  for (const char* as_rdb : {"yes", "no"}) {
    EXPECT_EQ(run("CONFIG", "SET", "aof-use-rdb-preamble", as_rdb), "OK");
    EXPECT_THAT(run("BGREWRITEAOF"), StartsWith("Background"));
    advance(1s);
    host.cut_power();
    start();
    EXPECT_EQ(run("FCALL", "one", "0"), "1");
    EXPECT_EQ(run("EVALSHA", script, "0"), "2");
    EXPECT_EQ(run("FT._LIST"), "[items]");
  }
}

}  // namespace
}  // namespace redoubt::sim
