#include "clusterd/placement/timeline.h"

#include <algorithm>

namespace redoubt::clusterd::placement {

bool is_lost(const FleetState& state, const topology::Group& group, const topology::Node& node) {
  const auto seen = state.observations.nodes.find(node.id);
  if (seen == state.observations.nodes.end() || seen->second.reachable) return false;
  // A quorum of all the sentinels could never agree while one of them is down.
  return seen->second.suspicions.size() >=
         std::min(state.topology.quorum_of(group), topology::majority_of(state.topology.voters.size()));
}

void Timeline::note(const FleetState& state, Instant now) {
  now_ = now;
  const auto carry = [now](const Starts& from, Starts& to, const std::string& id) {
    const auto known = from.find(id);
    to.emplace(id, known != from.end() ? known->second : now);
  };
  Starts down;
  std::map<std::string, Health> healthy;
  for (const topology::Group& group : state.topology.groups) {
    for (const topology::Node& node : group.nodes) {
      if (is_lost(state, group, node)) carry(down_, down, node.id.text);
    }
    if (report_group(state, group).state != GroupState::kHealthy) continue;
    const auto known = healthy_.find(group.name);
    const bool goes_on = known != healthy_.end() && known->second.changed == group.changed;
    healthy.emplace_hint(healthy.end(), group.name, goes_on ? known->second : Health{group.changed, now});
  }
  for (const topology::Voter& voter : state.topology.voters) {
    if (find_live_sentinel(state, voter) == nullptr) carry(down_, down, voter.id.text);
  }
  Starts standbys;
  for (const control::ObservedSentinel& standby : state.observations.standbys) {
    if (standby.reachable) carry(standbys_, standbys, standby.id.text);
  }
  if (!std::exchange(has_begun_, true) || down != down_) last_upset_ = now;
  down_ = std::move(down);
  standbys_ = std::move(standbys);
  healthy_ = std::move(healthy);
}

Millis Timeline::span_in(const Starts& starts, const std::string& id) const {
  const auto found = starts.find(id);
  return found == starts.end() ? Millis(0) : since(found->second);
}

Millis Timeline::down_for(const std::string& id) const { return span_in(down_, id); }
Millis Timeline::standby_for(const std::string& id) const { return span_in(standbys_, id); }

Millis Timeline::healthy_for(const std::string& group) const {
  const auto found = healthy_.find(group);
  return found == healthy_.end() ? Millis(0) : since(found->second.since);
}

}  // namespace redoubt::clusterd::placement
