#include "sentinel/groups/stock_permissions.h"

#include "sentinel/nodes/stock_watch.h"

namespace redoubt::sentinel {
namespace {

std::string refusal_of(const GroupWatch& watch, const NodeId& node) {
  if (!watch.group().stock || watch.group().find(node) == nullptr || !watch.watch_of(node).reachable()) return "";
  return static_cast<const StockWatch&>(watch.watch_of(node)).refusal();
}

}  // namespace

std::string lacking_rights(const GroupWatch& watch) {
  for (const Node& node : watch.group().nodes) {
    if (node.id == watch.group().primary.node) continue;
    if (std::string refusal = refusal_of(watch, node.id); !refusal.empty()) return refusal;
  }
  return "";
}

Verdict check_stock_rights(const std::map<std::string, GroupWatch>& groups, const Change& change) {
  const auto* promote = std::get_if<Promote>(&change);
  const auto* switchover = std::get_if<BeginSwitchover>(&change);
  if (promote == nullptr && switchover == nullptr) return {};
  const auto found = groups.find(promote != nullptr ? promote->group : switchover->group);
  if (found == groups.end() || !found->second.group().stock) return {};
  const GroupWatch& watch = found->second;
  const NodeId& primary = watch.group().primary.node;
  const NodeId& target = promote != nullptr ? promote->candidate.node : switchover->to;
  if (target == primary) return {};
  std::string refusal = refusal_of(watch, target);
  if (target.empty() && !choose_target(watch.group(), watch.observations(false))) refusal = lacking_rights(watch);
  if (refusal.empty() && switchover != nullptr) refusal = refusal_of(watch, primary);
  if (refusal.empty()) return {};
  return conflict("{}", refusal);
}

}  // namespace redoubt::sentinel
