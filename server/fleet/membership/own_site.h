// Where the node runs, and the sentinels that it tells of that.
#pragma once

#include <string>
#include <vector>

#include "common/net/threads.h"
#include "common/topology/site.h"

namespace redoubt::server {

class Heartbeat;
class Listeners;
class MemoryGauge;
class Replication;
class Tls;
struct NodeFacts;
struct Registry;

class OwnSite {
 public:
  OwnSite(Registry& registry, Disk& disk, net::Threads& threads, NodeFacts& facts, MemoryGauge& memory, const Tls& tls,
          const Listeners& listeners, const Replication& replication, Heartbeat& heartbeat);
  void start();             // After the node's membership has started.
  void start_announcing();  // After its first status.

  topology::Site get() const;

 private:
  net::Address address_to_announce() const;

  Disk& disk_;
  net::Threads& threads_;
  const NodeFacts& facts_;
  MemoryGauge& memory_;
  const Tls& tls_;
  const Listeners& listeners_;
  const Replication& replication_;
  Heartbeat& heartbeat_;
  std::vector<std::string> sentinels_;
  std::string host_;
  std::uint64_t machine_memory_ = 0;  // Read once, since each new figure is a change of the topology.
};

}  // namespace redoubt::server
