// What the checks of all the connections to proxies share: what the nodes did for them, and the state of the keys that
// are not the Oracle's.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tests/sim/checks/oracle.h"

namespace redoubt::sim {

// Both are in the key's slot. Every connection pushes to a queue and pops from it. Only its owner writes a cell.
std::string queue_name(std::size_t key);
std::string cell_name(std::size_t key, std::string_view owner);
std::optional<std::size_t> key_named(std::string_view name);

class ProxyLedger {
 public:
  // A key's list, as a primary had it once it had run a request for a proxy.
  struct Served {
    std::string list;
    Oracle::Answer answer;
  };
  struct Cell {
    bool exists = false;
    int writes_under_way = 0;  // Those of a closed connection stay so for good.
    Moment settled{};
  };
  struct Item {
    std::optional<Moment> pushed;
    std::optional<Moment> popped;
    bool refused = false;
  };
  struct Queue {
    std::map<std::string, Item> items;
    int pops_under_way = 0;
  };

  ProxyLedger(Fleet& fleet, Oracle& oracle);

  // The first since then that `suits`, unless an announced loss covers a later one. Null if there is none.
  const Served* find_served(std::size_t key, Instant since, const std::function<bool(std::string_view)>& suits) const;
  // A loss was announced of an epoch in which the client at this port had a session.
  bool may_have_lost_session(std::uint16_t port) const;
  bool may_have_lost_data() const;
  // Where the session's own group would not know of it, so that the proxy cannot close the client.
  bool may_have_lost_data_unnoticed() const;

  std::map<std::string, Cell> cells;  // Of database 0.
  std::map<std::string, Queue> queues;
  std::array<std::optional<Moment>, kKeys> list_exists_since;

 private:
  void watch_node(const NodeHost& host, server::Node& node);

  const Fleet& fleet_;
  Oracle& oracle_;
  std::array<std::vector<Served>, kKeys> served_;
  std::map<std::uint16_t, std::vector<GroupEpoch>> sessions_;
};

}  // namespace redoubt::sim
