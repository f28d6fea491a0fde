#include "sentinel/groups/member_index.h"

#include <gtest/gtest.h>

namespace redoubt::sentinel {
namespace {

// With a node on each host, and its primary on the first.
Group group_on(const std::string& name, const std::vector<std::string>& hosts) {
  Group group{.name = name};
  for (const std::string& host : hosts) {
    group.nodes.push_back({.id = {name + host}, .address = {name + host, 1}, .site = Site{.host = host}});
  }
  group.primary = group.nodes.front().member();
  return group;
}

TEST(MemberIndex, AHostsLoadIsThePrimariesOfOtherGroupsAndThoseOnTheirWay) {
  const Group own = group_on("a", {"x", "y", "z"});
  const Group other = group_on("b", {"y", "x"});
  MemberIndex index;
  index.add(own);
  index.add(other);
  const auto loads = [&] {
    std::vector<std::size_t> each;
    for (const Node& node : own.nodes) each.push_back(index.host_load(own, node));
    return each;
  };
  EXPECT_EQ(loads(), (std::vector<std::size_t>{0, 1, 0}));
  {
    const auto first = index.expect_primary("z");
    const auto second = index.expect_primary("z");
    EXPECT_EQ(loads(), (std::vector<std::size_t>{0, 1, 2}));
  }
  EXPECT_EQ(*index.group_of({"bx"}), "b");
  index.remove(other);
  EXPECT_EQ(loads(), (std::vector<std::size_t>{0, 0, 0}));
  EXPECT_EQ(index.group_of({"bx"}), nullptr);
  EXPECT_FALSE(index.is_taken({"bx", 1}));
  EXPECT_TRUE(index.is_taken({"ax", 1}));
}

}  // namespace
}  // namespace redoubt::sentinel
