// Makes a group of stock servers match the topology, since they cannot read it themselves.
// Only the best-ranked sentinel gives orders, and only just after the store has confirmed that its topology is current.
#pragma once

#include <map>
#include <set>

#include "sentinel/groups/stock_switchover.h"
#include "sentinel/nodes/stock_watch.h"
#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

class GroupWatch;

class StockSupervisor {
 public:
  explicit StockSupervisor(GroupWatch& owner);

  void follow(const Group& before);
  void review();
  std::optional<Change> next_change() const;
  // Adds the reasons for passing a server over that its status has no words for.
  void explain(Choice& choice) const;

 private:
  StockWatch& watch_of(const NodeId& node) const;
  StockWatch& primary() const;
  bool leads() const;
  std::vector<StockWatch*> astray() const;
  void correct(StockWatch& watch);
  bool is_in_place(const StockWatch& watch) const;
  std::optional<Change> failed_promotion() const;
  std::optional<Change> discovery() const;
  const StockWatch* known_at(const net::Address& address) const;

  GroupWatch& owner_;
  Io& io_;
  std::map<NodeId, Instant> corrected_;
  // The servers that have yet to take the role that the last change gave them. Maintenance spares only the others.
  std::set<NodeId> unplaced_;
  std::shared_ptr<std::string> refused_promotion_ = std::make_shared<std::string>();  // In this epoch.
  std::shared_ptr<StockSwitchover> switchover_;                                       // This sentinel's part in one.
  std::shared_ptr<bool> confirming_;                                                  // Set while a barrier is out.
  Instant confirmed_until_;
};

}  // namespace redoubt::sentinel
