#include "server/protocol/quick_drop.h"

#include <algorithm>

#include "common/topology/promotion.h"

namespace redoubt::server {
namespace {

// How much must fail for both to be lost: 1 for a host, 2 for a zone, 3 for more.
int distance(const topology::Node& a, const topology::Node& b) {
  if (a.host() == b.host()) return 1;
  return a.zone().empty() || b.zone().empty() || a.zone() == b.zone() ? 2 : 3;
}

}  // namespace

std::size_t holders_for_quick_drop(const topology::Group& group) {
  return std::max<std::size_t>(group.min_in_sync(), 2);
}

bool are_enough_for_quick_drop(const topology::Group& group, std::span<const topology::NodeId> remaining) {
  const topology::Node& primary = group.primary_node();
  int best = 0;
  int best_remaining = 0;
  for (const topology::Node& node : group.nodes) {
    if (node.id == primary.id || topology::objection_by_settings(node)) continue;
    const int worth = distance(node, primary);
    best = std::max(best, worth);
    if (std::ranges::count(remaining, node.id) > 0) best_remaining = std::max(best_remaining, worth);
  }
  return remaining.size() + 1 >= holders_for_quick_drop(group) && best_remaining == best;
}

void StallBudget::on_tick(const Sample& sample, Micros elapsed, Micros watched, Micros capacity) {
  if (goal_ && sample.confirmed >= std::min(*goal_, sample.others)) goal_.reset();
  if (goal_) grace_ -= watched;
  if (goal_ && grace_ < Micros::zero()) {
    debt_ = std::min(debt_ + std::min(watched, -grace_), capacity);
  } else {
    debt_ = std::max(debt_ - elapsed / 5, Micros::zero());
  }
  spent_ = debt_ >= capacity;
  if (goal_ || sample.confirmed >= sample.others) return;
  goal_ = sample.others;
  grace_ = sample.fair;
}

}  // namespace redoubt::server
