// Reads INFO from every node, a group at a time, and keeps the recent figures in memory.
#pragma once

#include <map>
#include <set>
#include <string>

#include "clusterd/monitoring/node_stats.h"
#include "common/net/event_loop.h"

namespace redoubt::topology {
struct Group;
}

namespace redoubt::clusterd {

class Fleet;
class NodeLinks;

class Monitor {
 public:
  Monitor(net::EventLoop& loop, const Fleet& fleet, NodeLinks& links);

  const Histories& histories() const { return histories_; }
  // Between two samples of one node: a second, or longer in a large fleet.
  Millis interval() const;
  // Someone is looking at the group, so it is read every second for a while, however large the fleet.
  void watch(const std::string& group);

 private:
  void tick();
  void read(const topology::Group& group);
  void forget_departed();

  const Fleet& fleet_;
  NodeLinks& links_;
  Histories histories_;
  std::set<topology::NodeId> awaited_;
  std::map<std::string, Instant> watched_;  // Until when.
  std::size_t ticks_ = 0;
  net::Timer timer_;
};

}  // namespace redoubt::clusterd
