// Makes a group of stock servers match the topology, since they cannot read it themselves.
// Only the best-ranked sentinel gives orders, and only just after the store has confirmed that its topology is current.
#pragma once

#include <map>

#include "sentinel/stock/stock_watch.h"

namespace redoubt::sentinel {

class GroupWatch;

class StockSupervisor {
 public:
  explicit StockSupervisor(GroupWatch& owner);

  void follow(const Group& before);
  void review();
  std::optional<Change> next_change() const;

 private:
  // This sentinel's part in a switchover.
  struct Pause {
    IntentId intent;
    Instant began;
    std::optional<ReplOffset> offset;  // The primary's last.
    bool target_answered = false;      // In an idle group, the offset of a target that has since frozen looks right.
  };

  StockWatch& watch_of(const NodeId& node) const;
  StockWatch& primary() const;
  bool leads() const;
  std::vector<StockWatch*> astray() const;
  void correct(StockWatch& watch);
  void drive_switchover();
  bool target_caught_up() const;
  std::optional<Change> discovery() const;
  const StockWatch* known_at(const net::Address& address) const;

  GroupWatch& owner_;
  Io& io_;
  Alarm alarm_;
  std::map<NodeId, Instant> corrected_;
  std::optional<Pause> pause_;
  std::shared_ptr<bool> confirming_;  // Set while a barrier is out.
  Instant confirmed_until_;
};

}  // namespace redoubt::sentinel
