#include "server/protocol/readiness.h"

#include <algorithm>

namespace redoubt::server {

Status check_ready(const control::NodeStatus& status, const topology::NodeView* view, std::size_t followers) {
  if (status.loading) return error("it is loading its data");
  const topology::Node* own = view != nullptr && view->group ? view->group->find(status.node) : nullptr;
  if (own == nullptr) return {};
  const topology::Group& group = *view->group;
  if (status.role == control::NodeRole::kNone) return error("it is waiting for its role in group {}", group.name);
  if (status.disk_failing) return error("it cannot write its files");

  const bool is_primary = status.role == control::NodeRole::kPrimary;
  if (!is_primary && !status.link_up) return error("it is not following its primary");
  // Without a record of who is in sync, only the primary can count.
  const bool is_recorded = group.is_sync() && !group.source;
  if (!is_recorded && !is_primary) return own->out_of_touch ? Status(error("it has not caught up")) : Status();
  if (is_recorded && !group.is_in_sync(own->member())) return error("it is not in sync");

  const auto in_sync =
      std::ranges::count_if(group.nodes, [&](const auto& node) { return group.is_in_sync(node.member()); });
  const std::size_t holders = is_recorded ? static_cast<std::size_t>(in_sync) : followers + 1;
  if (holders >= group.size() || holders > (is_recorded ? group.min_in_sync() : 1)) return {};
  return error("group {} has {} of its {} nodes in sync and can spare none", group.name, holders, group.size());
}

}  // namespace redoubt::server
