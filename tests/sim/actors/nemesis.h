// Brings on the faults, at random times and at delicate steps. Each ends by itself within kLongestFault, but for
// the loss of a node that a spare is to replace, and a few cuts between a proxy and a primary.
#pragma once

#include <map>

#include "tests/sim/actors/operator.h"

namespace redoubt::sim {

class Nemesis {
 public:
  static constexpr Millis kLongestFault{1500};

  Nemesis(Fleet& fleet, Oracle& oracle, Operator& person);

  void start();
  void relent();

  int most_drift = 50;  // Per mille, each way. Leases allow for an eighth between two clocks.

 private:
  enum class End { kKill, kPowerCut };

  void keep_striking();
  void keep_meddling();
  void keep_striking_proxies();
  void strike_proxy(ProxyHost& host);
  void break_links(Host& victim);
  Host& choose_victim();
  NodeHost* any_primary();
  Micros duration();
  void count(const char* fault, const Host* victim = nullptr);
  void strike(Host& victim);
  bool crash(Host& host, End end);
  End any_end();
  void crash_many();
  void partition(const Host& victim);
  void split();
  void suspend(Host& host);
  void cut_from_replicas();
  void hamper_replica();
  void lose_host(NodeHost& node);
  void lose_for_good();
  void set_drift(Host& host);
  void jump_clock(Host& host);
  void spoil_disk(Host& host);
  void swap_directory(NodeHost& host);
  void lose_topology();
  NodeHost* as_node(const Host& host);

  Fleet& fleet_;
  World& world_;
  Oracle& oracle_;
  Operator& operator_;
  std::map<std::string, VirtualDisk::Image> old_directories_;  // By host, each as an earlier run left it.
  bool active_ = false;
};

}  // namespace redoubt::sim
