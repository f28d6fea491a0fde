#include "server/protocol/fence.h"

#include <algorithm>
#include <functional>
#include <vector>

namespace redoubt::server {

Instant Fence::writable_until(const topology::NodeView& view) const {
  const auto last_heard = [&](const auto& times, const auto& id) {
    const auto found = times.find(id);
    return found == times.end() ? start_ : std::max(start_, found->second);
  };
  const topology::Group& group = *view.group;
  if (group.nodes.size() == 1) return Instant::max();

  Instant from_replicas = Instant::max();
  for (const topology::Node& node : group.nodes) {
    if (node.id != group.primary.node) from_replicas = std::min(from_replicas, last_heard(replicas_, node.id));
  }
  std::vector<Instant> times;
  for (const topology::SentinelId& voter : view.voters) times.push_back(last_heard(sentinels_, voter));
  std::ranges::sort(times, std::greater());
  const Instant from_majority = times.empty() ? start_ : times[times.size() / 2];
  return std::max(from_replicas, from_majority) + group.settings.down_after;
}

}  // namespace redoubt::server
