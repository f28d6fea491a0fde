#include "sentinel/store/etcd_layout.h"

#include <gtest/gtest.h>

#include "common/base/random.h"

namespace redoubt::sentinel {
namespace {

using namespace topology;

// The keys of an etcd, and a reader that is told of each transaction.
class LaidOut {
 public:
  void commit(const EtcdLayout::Writes& writes) {
    std::size_t bytes = 0;
    std::set<std::string> touched;
    for (const auto& [key, value, until] : writes) {
      bytes += key.size() + value.value_or("").size();
      EXPECT_TRUE(touched.insert(key).second) << key;
      if (value) reader.note({key, keys[key] = *value});
      const std::string end = value ? key : until.empty() ? etcd::only(key).until : until;
      for (auto gone = keys.lower_bound(key); gone != keys.end() && gone->first < end; gone = keys.erase(gone)) {
        reader.note({gone->first});
      }
    }
    EXPECT_LE(writes.size(), etcd::kMostWrites);
    EXPECT_LT(bytes, 1'200'000U);
    ASSERT_TRUE(reader.read());
    EXPECT_FALSE(reader.lacks_rows());
  }

  // Makes no more than `most` of the change's transactions, as a writer that loses power would.
  std::size_t change(const Topology& next, std::size_t most = 1000) {
    const Topology before = reader.topology();
    const std::vector<EtcdLayout::Writes> plan = reader.plan(next, std::to_string(++changes_));
    for (std::size_t made = 1; made <= std::min(most, plan.size()); ++made) {
      commit(plan[made - 1]);
      EXPECT_TRUE(reader.topology() == (made == plan.size() ? next : before)) << made << " of " << plan.size();
    }
    return plan.size();
  }

  Topology read_anew() const {
    EtcdLayout fresh("topology");
    for (const auto& [key, value] : keys) fresh.note({key, value});
    EXPECT_TRUE(fresh.read());
    return fresh.topology();
  }

  std::map<std::string, std::string> keys;
  EtcdLayout reader{"topology"};

 private:
  int changes_ = 0;
};

Topology fleet_of(int groups, int format, std::size_t row_bytes) {
  Topology fleet{.format = format, .fleet = {"fleet"}, .version = Version{1}};
  for (int n = 0; n < groups; ++n)
    fleet.groups.put({.name = std::to_string(n), .cluster = std::string(row_bytes, 'c')});
  fleet.clusters.put({.name = "cluster"});
  fleet.jobs.put({.id = {"job"}});
  fleet.history.put({.id = EventId{1}});
  return fleet;
}

TEST(EtcdLayout, AChangeWritesOnlyItsRowsAndTheHead) {
  LaidOut etcd;
  Topology fleet = fleet_of(100, kFormatVersion, 0);
  ASSERT_EQ(etcd.change(fleet), 1U);
  fleet.groups.edit("7")->epoch = Epoch{2};
  fleet.jobs.erase({"job"});
  std::vector<std::string> written;
  const std::vector<EtcdLayout::Writes> plan = etcd.reader.plan(fleet, "id");
  for (const etcd::Write& write : plan.at(0)) written.push_back(write.key);
  const std::vector<std::string> expected{"topology/rows/groups/7", "topology/rows/jobs/job", "topology/index",
                                          "topology"};
  EXPECT_EQ(written, expected);
}

TEST(EtcdLayout, TheMoveFromOneKeyToRowsMayStopAnywhere) {
  LaidOut etcd;
  const Topology old = fleet_of(800, kFirstFormat, 500);
  etcd.change(old);
  ASSERT_EQ(etcd.keys.size(), 1U);
  Topology raised = fleet_of(800, kFormatVersion, 2500);
  const std::size_t steps = etcd.change(raised, 0);
  ASSERT_GT(steps, 2U);
  for (std::size_t most = 1; most < steps; ++most) {
    etcd.change(raised, most);
    EXPECT_TRUE(etcd.read_anew() == old);
  }
  etcd.change(raised);
  for (EtcdLayout::Writes fold; !(fold = etcd.reader.next_fold()).empty();) etcd.commit(fold);
  EXPECT_TRUE(etcd.read_anew() == raised);
  EXPECT_EQ(etcd.keys.size(), 800U + 3 + 2);
}

TEST(EtcdLayout, AReaderSeesEachChangeWholeOrNotAtAll) {
  Random random(1);
  LaidOut etcd;
  etcd.change(fleet_of(60, kFormatVersion, 0));
  std::size_t staged = 0;
  for (int round = 0; round < 80 && !HasFailure(); ++round) {
    Topology next = etcd.reader.topology();
    next.version = successor(next.version);
    for (std::uint64_t edits = random.below(3) == 0 ? 80 : 3; edits > 0; --edits) {
      const std::string name = std::to_string(random.below(60));
      const Group group{.name = name, .epoch = Epoch{random()}, .cluster = std::string(50'000, 'c')};
      random.below(4) == 0 ? next.groups.erase(name) : next.groups.put(group);
    }
    staged += etcd.change(next, random.below(4) == 0 ? random.below(3) : 1000) > 1 ? 1 : 0;
    const Topology before = etcd.reader.topology();
    for (std::uint64_t folds = random.below(4); folds > 0; --folds) etcd.commit(etcd.reader.next_fold());
    EXPECT_TRUE(etcd.reader.topology() == before && etcd.read_anew() == before);
  }
  EXPECT_GT(staged, 10U);
}

TEST(EtcdLayout, AMissingRowIsNoticed) {
  LaidOut etcd;
  etcd.change(fleet_of(3, kFormatVersion, 0));
  etcd.reader.note({"topology/rows/groups/1"});
  ASSERT_TRUE(etcd.reader.read());
  EXPECT_TRUE(etcd.reader.lacks_rows());
}

}  // namespace
}  // namespace redoubt::sentinel
