// When a replica that keeps replies waiting may leave the in-sync set before down_after. No clock, socket or disk.
#pragma once

#include <optional>
#include <span>

#include "common/topology/group.h"

namespace redoubt::server {

// The holders that must remain, the primary included.
std::size_t holders_for_quick_drop(const topology::Group& group);
// `remaining` are the in-sync replicas that answer well. One must be promotable, and outside the primary's host and
// zone, if the group has such a node.
bool are_enough_for_quick_drop(const topology::Group& group, std::span<const topology::NodeId> remaining);

// How long one replica has lately been behind the others, beyond what is fair. One long stall spends it, and so do
// many short ones that add up to more than a sixth of the time.
class StallBudget {
 public:
  struct Sample {
    topology::ReplOffset confirmed{};
    topology::ReplOffset others{};  // What enough others have confirmed.
    Micros fair{};                  // The time in which it should get there.
  };

  // `watched` is the part of `elapsed` in which the primary was listening.
  void on_tick(const Sample& sample, Micros elapsed, Micros watched, Micros capacity);
  bool is_spent() const { return spent_; }

 private:
  std::optional<topology::ReplOffset> goal_;
  Micros grace_{};
  Micros debt_{};
  bool spent_ = false;
};

}  // namespace redoubt::server
