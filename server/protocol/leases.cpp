#include "server/protocol/leases.h"

#include <algorithm>

#include "common/control/adaptive_timeout.h"

namespace redoubt::server {

Millis lease_length(const topology::Group& group) {
  if (group.settings.reads != topology::Reads::kLeased || !group.is_sync() || group.source) return {};
  return std::min(group.is_adaptive() ? 2 * control::kLeastTimeout : kLongestLease, group.settings.down_after);
}

void HeldLeases::on_marker(topology::ReplOffset marker, BootTime now) {
  while (!markers_.empty() && now - markers_.front().written > kLongestLease) markers_.pop_front();
  markers_.push_back({marker, now});
}

void HeldLeases::on_grant(const topology::Member& member, topology::ReplOffset confirmed, Millis length) {
  const auto unconfirmed = std::ranges::upper_bound(markers_, confirmed, {}, &Marker::offset);
  if (unconfirmed == markers_.begin()) return;
  const BootTime until = std::prev(unconfirmed)->written + std::min(length, kLongestLease);
  Lease& lease = leases_[member.node];
  if (lease.run != member.run || until > lease.until) lease = {member.run, until};
}

bool HeldLeases::is_running(const topology::Member& member, BootTime now) const {
  const auto found = leases_.find(member.node);
  return found != leases_.end() && now < found->second.until && found->second.run == member.run;
}

// The margin lets this node's clock run an eighth faster than the primary's.
void GrantedLeases::on_grant(Millis length, Instant now) { until_ = std::max(until_, now + Micros(length) * 9 / 8); }

Instant GrantedLeases::serves_from(const topology::Group& group) const {
  const bool is_first = group.epoch == topology::Epoch{1};
  const bool was_handed_over = !group.terms.empty() && group.terms.back().handed_over &&
                               topology::successor(group.terms.back().epoch) == group.epoch;
  return is_first || was_handed_over ? Instant() : until_;
}

}  // namespace redoubt::server
