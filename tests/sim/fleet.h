// The machines of one simulation.
#pragma once

#include <deque>

#include "tests/sim/node/node.h"
#include "tests/sim/sentinel_host.h"

namespace redoubt::sim {

struct Fleet : Surroundings {
  explicit Fleet(const Scenario& scenario);
  ~Fleet();

  static std::string group_name(std::size_t group) { return fmt::format("g{}", group); }
  std::vector<NodeHost*> hosts_of(std::size_t group);
  NodeHost& host_of(const Node& node);
  NodeHost* primary_of(const std::string& group);  // By the latest topology.
  // Every sentinel's present id is a voter, and no change of voters is under way.
  bool voters_are_settled() const;

  template <typename Items>
  auto& any_of(Items& items) {
    return items[world.random.below(items.size())];
  }

  std::deque<SentinelHost> sentinels;
  std::deque<NodeHost> nodes;
};

}  // namespace redoubt::sim
