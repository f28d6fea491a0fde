#include "server/protocol/neighbours.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

namespace redoubt::server {
namespace {

std::map<std::string, std::set<std::string>> neighbours_among(int shards) {
  topology::Table<topology::Group> all;
  for (int i = 0; i < shards; ++i) all.put({.name = fmt::format("g{}", i)});
  std::map<std::string, std::set<std::string>> neighbours;
  for (const topology::Group& group : all) {
    topology::NodeView view{.group = group, .others = all};
    view.others.erase(group.name);
    for (const topology::Group* other : neighbour_groups(view)) neighbours[group.name].insert(other->name);
  }
  return neighbours;
}

TEST(Neighbours, AreAllTheOthersInASmallCluster) {
  for (const auto& [group, others] : neighbours_among(9)) EXPECT_EQ(others.size(), 8U);
}

TEST(Neighbours, AreMutualAndFewAndSpreadNewsInAFewSteps) {
  for (const int shards : {2, 10, 33, 100, 1000}) {
    auto neighbours = neighbours_among(shards);
    for (const auto& [group, others] : neighbours) {
      EXPECT_LE(others.size(), 20U);
      for (const std::string& other : others) EXPECT_TRUE(neighbours.at(other).contains(group));
    }
    std::set<std::string> reached{"g0"};
    for (int step = 0; step < 6; ++step) {
      for (const std::string& group : std::set(reached)) reached.merge(std::set(neighbours.at(group)));
    }
    EXPECT_EQ(std::ssize(reached), shards);
  }
}

}  // namespace
}  // namespace redoubt::server
