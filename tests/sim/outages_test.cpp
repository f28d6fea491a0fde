// A fault, and what the manual says follows from it.
#include <gmock/gmock.h>

#include "common/base/log.h"
#include "tests/sim/scripted.h"

namespace redoubt::sim {
namespace {

using namespace std::chrono_literals;

class Outage : public ScriptedFleet {
 protected:
  void restart_all(void (Host::*end)()) {
    for (NodeHost& host : fleet().nodes) (host.*end)();
    for (NodeHost& host : fleet().nodes) host.start();
  }
  // The API refuses until the daemon has seen the node.
  bool force_promotion_of(const Host& host) {
    return eventually([&] { return ask("POST", "/groups/a/promote", {{"to", to_string(host.address())}}) == 200; });
  }

  // `ahead` saves a write and loses power. Sentinels that are restored from before that then promote `behind`.
  void fork_after_a_write(NodeHost& ahead, NodeHost& behind) {
    std::vector<VirtualDisk::Image> backups;
    for (const SentinelHost& host : fleet().sentinels) backups.push_back(host.disk.image());
    behind.powered = false;  // So that it stays down.
    behind.terminate();
    ASSERT_TRUE(eventually([&] { return group().in_sync.size() == 1; }));
    EXPECT_EQ(connect(ahead).run("SET", "order", "only-here"), "OK");
    EXPECT_EQ(connect(ahead).run("SAVE"), "OK");
    simulation_->run_for(100ms);
    ahead.cut_power();
    fleet().clusterd.kill();

    simulation_->oracle.watch.expect_fork();
    for (std::size_t index = 0; index < backups.size(); ++index) {
      fleet().sentinels[index].kill();
      fleet().sentinels[index].disk.restore(backups[index]);
      fleet().sentinels[index].start();
    }
    behind.start();
    ASSERT_TRUE(eventually([&] { return &primary() == &behind; }));
  }

  // The power goes as soon as `ahead` has recorded the new topology, and before it can take a copy.
  void start_until_it_knows_the_fork(NodeHost& ahead, const NodeHost& behind) {
    fleet().network.cut(ahead, behind, 3s);
    const auto view = [&] { return ahead.disk.durable_image().at("redoubt-view.json").bytes; };
    const std::string old_view = view();
    ahead.start();
    for (int step = 0; step < 10'000 && view() == old_view; ++step) simulation_->run_for(200us);
    ahead.cut_power();
  }
};

TEST_F(Outage, APrimaryThatIsCutOffAnswersNobodyAndIsReplaced) {
  build({});
  NodeHost& old_primary = primary();
  Session stranded = connect(old_primary);
  EXPECT_EQ(stranded.run("SET", "order", "paid"), "OK");

  isolate(old_primary, 3s);
  stranded.send({"GET", "order"});
  ASSERT_TRUE(
      eventually([&] { return &primary() != &old_primary && primary().node().membership.role().is_primary(); }));
  EXPECT_EQ(connect(primary()).run("SET", "order", "shipped", "GET"), "paid");
  EXPECT_EQ(stranded.reply(), "(closed)");
  EXPECT_TRUE(heals());
  EXPECT_EQ(old_primary.value_of("order"), "shipped");
}

TEST_F(Outage, APowerCutOfEveryNodeLosesNothingUnderAppendfsyncAlways) {
  build({.persistence = Persistence::kAlways});
  EXPECT_EQ(connect(primary()).run("SET", "order", "paid"), "OK");
  restart_all(&Host::cut_power);
  ASSERT_TRUE(heals());
  EXPECT_EQ(connect(primary()).run("GET", "order"), "paid");
  EXPECT_EQ(count("possible_loss"), 0U);
}

TEST_F(Outage, UnderEverysecACrashLosesNothingAndAPowerCutIsAnnounced) {
  build({.persistence = Persistence::kEverySecond});
  EXPECT_EQ(connect(primary()).run("SET", "order", "paid"), "OK");
  restart_all(&Host::kill);
  ASSERT_TRUE(heals());
  EXPECT_EQ(connect(primary()).run("GET", "order"), "paid");
  EXPECT_EQ(count("possible_loss"), 0U);

  restart_all(&Host::cut_power);
  ASSERT_TRUE(heals());
  EXPECT_EQ(count("possible_loss"), 1U);
}

TEST_F(Outage, AGroupWhoseNodesAllTradeAddressesKeepsItsMembersAndItsData) {
  build({});
  EXPECT_EQ(connect(primary()).run("SET", "order", "paid"), "OK");
  std::vector<VirtualDisk::Image> directories;
  for (NodeHost& host : fleet().nodes) {
    host.kill();
    directories.push_back(host.disk.image());
  }
  for (std::size_t index = 0; index < directories.size(); ++index) {
    fleet().nodes[index].disk.restore(directories[(index + 1) % directories.size()]);
    fleet().nodes[index].start();
  }
  ASSERT_TRUE(eventually([&] { return count("node_restarted") == 3; }));
  ASSERT_TRUE(heals());
  EXPECT_EQ(connect(primary()).run("GET", "order"), "paid");
  EXPECT_EQ(count("node_replaced"), 0U);
}

TEST_F(Outage, AGroupWhoseDirectoriesAreNotMountedWaitsForThem) {
  build({.nodes_per_group = 2});
  EXPECT_EQ(connect(primary()).run("SET", "order", "paid"), "OK");
  std::vector<VirtualDisk::Image> unmounted;
  for (NodeHost& host : fleet().nodes) {
    host.cut_power();
    unmounted.push_back(host.disk.image());
    host.disk.restore({});
    host.start();
  }
  ASSERT_TRUE(eventually([&] { return count("node_replaced") == 2 && count("failover_blocked") > 0; }));
  EXPECT_THAT(connect(primary()).run("SET", "order", "new"), testing::StartsWith("MASTERDOWN"));

  for (std::size_t index = 0; index < unmounted.size(); ++index) {
    fleet().nodes[index].kill();
    fleet().nodes[index].disk.restore(unmounted[index]);
    fleet().nodes[index].start();
  }
  ASSERT_TRUE(heals());
  EXPECT_EQ(connect(primary()).run("GET", "order"), "paid");
}

TEST_F(Outage, AForcedPromotionLeavesTheLostWritesInAFile) {
  build({.nodes_per_group = 2});
  NodeHost& ahead = primary();
  NodeHost& behind = replica();
  behind.kill();
  EXPECT_EQ(connect(ahead).run("SET", "order", "only-here"), "OK");
  ahead.cut_power();
  behind.start();
  ASSERT_TRUE(force_promotion_of(behind));
  ahead.start();
  ASSERT_TRUE(heals());
  EXPECT_EQ(count("possible_loss"), 1U);
  EXPECT_EQ(ahead.value_of("order"), "");
  EXPECT_TRUE(ahead.has_set_aside("only-here"));
}

TEST_F(Outage, ANodeThatCannotVoidItsProofShowsNoWriteThatItMayLose) {
  for (const bool leased : {false, true}) {
    build({.nodes_per_group = 1, .leased = leased});
    primary().disk.failing_until = fleet().world.now() + 5s;
    EXPECT_EQ(connect(primary()).run("SET", "order", "unsynced"), "(closed)");
    Session reader = connect(primary());
    reader.send({"GET", "order"});
    EXPECT_EQ(reader.reply(4s), "(no reply yet)") << "leased: " << leased;
    EXPECT_EQ(reader.reply(), "unsynced");
  }
}

TEST_F(Outage, AWriteThatWasReadDuringAFullDiskHasNoProofUntilItIsSynced) {
  build({.nodes_per_group = 1});
  NodeHost& host = primary();
  const std::string value(1000, 'x');
  host.disk.full_until = fleet().world.now() + 1s;
  EXPECT_EQ(connect(host).run("SET", "order", value), "(closed)");
  EXPECT_EQ(connect(host).run("GET", "order"), value);

  // What a power cut would leave at the last moment before the write is synced.
  VirtualDisk::Image left;
  host.disk.on_sync = [&] {
    const VirtualDisk::Image durable = host.disk.durable_image();
    const auto has_it = [&](const auto& file) { return file.second.bytes.find(value) != std::string::npos; };
    if (std::ranges::none_of(durable, has_it)) left = durable;
  };
  simulation_->run_for(3s);
  host.disk.on_sync = [] {};
  EXPECT_THAT(left.at("redoubt-proof.json").bytes, testing::Not(testing::HasSubstr(R"("synced":true)")));
}

TEST_F(Outage, AWriteBeyondATornAofsLastPositionIsSetAsideAfterAnyNumberOfRestarts) {
  build({.nodes_per_group = 2, .persistence = Persistence::kEverySecond});
  NodeHost& torn = primary();
  NodeHost& other = replica();
  EXPECT_EQ(connect(torn).run("SET", "order", "everywhere"), "OK");
  other.kill();
  ASSERT_TRUE(eventually([&] { return group().in_sync.size() == 1; }));
  EXPECT_EQ(connect(torn).run("SET", "order", "only-here"), "OK");
  torn.kill();
  VirtualDisk::Image files = torn.disk.image();
  files.erase("redoubt-proof.json");
  std::string& log = files.at("appendonlydir/appendonly.aof.1.incr.aof").bytes;
  log.resize(log.find('#', log.find("only-here")));
  torn.disk.restore(files);
  torn.start();
  ASSERT_TRUE(eventually([&] { return count("failover_blocked") > 0; }));
  EXPECT_EQ(connect(torn).run("SAVE"), "OK");
  torn.kill();

  other.start();
  ASSERT_TRUE(force_promotion_of(other));
  torn.start();
  ASSERT_TRUE(heals());
  EXPECT_TRUE(torn.has_set_aside("only-here"));
}

TEST_F(Outage, ASnapshotThatCannotBeComparedWithAnOldAofIsSetAside) {
  build({.nodes_per_group = 2});
  NodeHost& host = replica();
  EXPECT_EQ(connect(host).run("CONFIG", "SET", "appendonly", "no"), "OK");
  EXPECT_EQ(connect(primary()).run("SET", "order", "not-in-the-aof"), "OK");
  host.fails_next_replayed_write = true;
  connect(primary()).send({"APPEND", "log", "entry"});
  for (int step = 0; step < 1000 && host.fails_next_replayed_write; ++step) simulation_->run_for(50us);
  fleet().network.cut(host, primary(), 1s);
  EXPECT_EQ(connect(host).run("SAVE"), "OK");
  host.kill();
  host.start();
  ASSERT_TRUE(eventually([&] { return host.is_up() && !host.node().persistence.loading(); }));
  EXPECT_TRUE(host.has_set_aside("not-in-the-aof"));
}

TEST_F(Outage, FilesThatCannotBeLoadedAreSetAsideDurably) {
  build({.nodes_per_group = 2});
  EXPECT_EQ(connect(primary()).run("SET", "order", "in-the-damaged-file"), "OK");
  NodeHost& host = replica();
  host.kill();
  VirtualDisk::Image files = host.disk.image();
  files.erase("dump.rdb");
  files.at("appendonlydir/appendonly.aof.manifest").bytes = "damaged\n";
  host.disk.restore(files);
  host.start();
  ASSERT_TRUE(heals());
  EXPECT_TRUE(host.has_set_aside("in-the-damaged-file"));
}

TEST_F(Outage, ANodeWithSnapshotsRemembersThroughAPowerCutThatTheTopologyHasForked) {
  build({.nodes_per_group = 2, .persistence = Persistence::kSnapshots});
  NodeHost& ahead = primary();
  NodeHost& behind = replica();
  fork_after_a_write(ahead, behind);
  start_until_it_knows_the_fork(ahead, behind);
  ahead.start();
  fleet().clusterd.start();
  ASSERT_TRUE(heals());
  EXPECT_TRUE(ahead.has_set_aside("only-here"));
}

TEST_F(Outage, ASnapshotFromAForkedHistoryOutlivesTheReturnOfAnOldAof) {
  build({.nodes_per_group = 2});
  NodeHost& ahead = primary();
  NodeHost& behind = replica();
  EXPECT_EQ(connect(ahead).run("CONFIG", "SET", "appendonly", "no"), "OK");
  fork_after_a_write(ahead, behind);
  const auto with_an_aof = std::exchange(ahead.flags, [flags = ahead.flags()] {
    std::vector<std::string> without = flags;
    without.insert(without.end(), {"--appendonly", "no"});
    return without;
  });
  start_until_it_knows_the_fork(ahead, behind);
  ahead.flags = with_an_aof;
  ahead.start();
  fleet().clusterd.start();
  ASSERT_TRUE(heals());
  EXPECT_TRUE(ahead.has_set_aside("only-here"));
}

TEST_F(Outage, ASentinelIsCalledACopyOnlyWhileItsOriginalRuns) {
  build({});
  const auto warnings = std::make_shared<std::string>();
  log::set_level(log::Level::kWarning);
  log::redirect([warnings](log::Level, const std::string& text) { *warnings += text; });
  SentinelHost& original = fleet().sentinels[0];
  original.cut_power();
  original.start();
  simulation_->run_for(2s);
  EXPECT_THAT(*warnings, testing::Not(testing::HasSubstr("is a copy")));

  SentinelHost& copy = fleet().sentinels[1];
  copy.kill();
  fleet().network.cut(copy, original, 1h);
  fleet().network.cut(original, copy, 1h);
  copy.disk.restore(original.disk.image());
  copy.start();
  simulation_->run_for(2s);
  EXPECT_THAT(*warnings, testing::HasSubstr("Refused a second sentinel"));
}

TEST_F(Outage, AHungDiskOnOneSentinelDoesNotHoldUpAFailover) {
  build({});
  NodeHost& old_primary = primary();
  fleet().sentinels.front().disk.hung_until = fleet().world.now() + 1h;
  old_primary.kill();
  EXPECT_TRUE(simulation_->run_until([&] { return &primary() != &old_primary; }, 1s));
}

}  // namespace
}  // namespace redoubt::sim
