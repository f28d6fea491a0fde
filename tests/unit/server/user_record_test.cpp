#include "server/fleet/users/user_record.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "common/base/random.h"

namespace redoubt::server {
namespace {

using Stamp = UserRecord::Stamp;

UserRecord seeded(const std::string& rules, std::int64_t now) {
  UserRecord record;
  record.scope = "group g";
  record.seed("default", rules, Stamp{now});
  return record;
}

TEST(UserRecord, NodesAgreeWhateverTheirClocksAndTheOrderOfMerging) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random dice(seed);
    std::array nodes{seeded("on", 1), seeded("off", 1), seeded("on nopass", 2)};
    for (int step = 0; step < 40; ++step) {
      UserRecord& node = nodes[dice.below(nodes.size())];
      const std::string name = fmt::format("u{}", dice.below(4));
      const std::string rules = dice.below(3) == 0 ? "" : fmt::format("on ~{}", step);
      const UserRecord before = node;
      node.change(name, rules, Stamp{static_cast<std::int64_t>(dice.below(50))});
      node.merge(before);
      ASSERT_EQ(node.entries().at(name).rules, rules) << seed;
      node.merge(UserRecord::decode(nodes[dice.below(nodes.size())].encode()).take());
    }
    const auto sent = nodes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (std::size_t hop = 1; hop < nodes.size(); ++hop) nodes[i].merge(sent[(i + hop) % sent.size()]);
    }
    EXPECT_EQ(std::ranges::count(nodes, nodes.front()), 3) << seed;
    EXPECT_NE(nodes.front().entries().at("default").rules, "on nopass") << "the earlier seed stands";
  }
}

TEST(UserRecord, AJoinerKeepsOnlyWhatChangedAfterItJoined) {
  UserRecord joiner = seeded("on nopass", 1);
  joiner.change("before", "on", Stamp{900});
  const Stamp joined = joiner.latest();
  joiner.change("after", "on", Stamp{5});
  UserRecord cluster = seeded("on #hash", 2);
  cluster.scope = "cluster c";
  joiner.give_way_to(cluster, joined);
  EXPECT_EQ(joiner.encode(), "redoubt-users 2\ncluster c\n901 after on\n-2 default on #hash\n");
}

TEST(UserRecord, OnlyTheLatestDeletionsAreRemembered) {
  std::string text = seeded("on", 1).encode();
  for (std::size_t i = 1; i <= UserRecord::kMostDeleted; ++i) text += fmt::format("{0} u{0} \n", i);
  UserRecord record = UserRecord::decode(text).take();
  record.change("last", "", Stamp{1});
  EXPECT_EQ(record.entries().size(), UserRecord::kMostDeleted + 1);
  EXPECT_FALSE(record.entries().contains("u1"));
  EXPECT_TRUE(record.entries().contains("default") && record.entries().contains("u2"));
}

TEST(UserRecord, ReadsTheFirstFormatAndRefusesWhatIsNotWhole) {
  EXPECT_EQ(UserRecord::decode("redoubt-users 2\r\ns\r\n1 default on ~*\r\n")->entries().at("default").rules, "on ~*");
  for (const char* text : {"", "redoubt-users \n", "redoubt-users 2\n", "redoubt-users 3\ns\n1 default on\n",
                           "redoubt-users 2\ns\n1 default on", "redoubt-users 2\ns\nx default on\n"}) {
    EXPECT_FALSE(UserRecord::decode(text)) << text;
  }
}

}  // namespace
}  // namespace redoubt::server
