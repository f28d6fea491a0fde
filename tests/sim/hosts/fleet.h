// The computers of one simulation, and the keys that its clients use.
#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "common/base/slot_set.h"
#include "tests/sim/hosts/control_hosts.h"
#include "tests/sim/hosts/node_host.h"
#include "tests/sim/hosts/proxy_host.h"

namespace redoubt::sim {

constexpr std::size_t kKeys = 4;  // One in each quarter of the slots.
constexpr const char* kCluster = "c";
inline constexpr std::array kZones{"east", "west"};  // Of nodes that announce themselves.

const std::string& key_name(std::size_t key);
SlotSet slots_of_key(std::size_t key);
std::string group_name(std::size_t group);

// It is never destroyed, since its programs are not.
struct Fleet {
  explicit Fleet(const Scenario& setup);

  void start();
  std::vector<NodeHost*> hosts_of(std::size_t group);
  static std::string group_of(const NodeHost& host) { return host.group; }
  NodeHost& host_at(const net::Address& address);

  const Scenario scenario;
  World world;
  VirtualNetwork network{world};
  std::deque<SentinelHost> sentinels;
  std::deque<NodeHost> nodes;
  ClusterdHost clusterd{world, network, "clusterd"};
  std::deque<ProxyHost> proxies;
  std::vector<Host*> hosts;  // All of those.

  // Where clients and the operator are. It never fails, and reaches every computer.
  Computer outside{world, "outside"};
  VirtualMachine user{world, network, outside};
};

}  // namespace redoubt::sim
