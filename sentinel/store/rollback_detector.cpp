#include "sentinel/store/rollback_detector.h"

#include <algorithm>

namespace redoubt::sentinel {

using namespace topology;

namespace {

// The name of the group that `topology` has the node in, which is nearly always the one that the node has seen.
std::string home_of(const Topology& topology, const ViewMark& seen, const NodeId& node) {
  const Group* group = topology.groups.find(seen.group);
  if (group == nullptr || group->find(node) == nullptr) group = node.empty() ? nullptr : topology.group_of(node);
  return group != nullptr ? group->name : "";
}

bool lacks(const Topology& topology, const ViewMark& seen, const NodeId& node) {
  return goes_back(seen, mark_of(topology, home_of(topology, seen, node)));
}

control::StoreFault describe(const Topology& held, const std::string& who, const ViewMark& seen, const NodeId& node) {
  if (held.version < seen.version) {
    return {.reason = fmt::format("the topology has gone back to version {}, and {} has seen version {}",
                                  number(held.version), who, number(seen.version))};
  }
  const std::string group = home_of(held, seen, node);
  return {
      .reason = fmt::format("the topology has gone back, and lacks changes to group {} that {} has seen", group, who),
      .group = group};
}

}  // namespace

void RollbackDetector::hear(const Topology& held, const std::string& who, const ViewMark& seen, const NodeId& node) {
  if (!lacks(held, seen, node)) {
    // A node whose directory has gone back too can no longer tell a recovery what it once saw.
    const auto earlier = ahead_.find(who);
    if (!node.empty() && earlier != ahead_.end() && held.version >= earlier->second.seen.version) ahead_.erase(earlier);
    return;
  }
  const auto [known, is_new] = ahead_.try_emplace(who);
  if (is_new || seen.version > known->second.seen.version)
    known->second = {seen, node, ++turn_, known->second.confirmed};
}

void RollbackDetector::review(const Topology& held, FunctionRef<bool(const NodeId&)> answers) {
  std::erase_if(ahead_, [&](const auto& entry) {
    const Witness& witness = entry.second;
    return !lacks(held, witness.seen, witness.node) || (held.version >= witness.seen.version && !answers(witness.node));
  });
}

bool RollbackDetector::has_unconfirmed(Turn heard_by) const {
  return std::ranges::any_of(
      ahead_, [&](const auto& entry) { return !entry.second.confirmed && entry.second.heard <= heard_by; });
}

void RollbackDetector::confirm(Turn heard_by) {
  for (auto& [who, witness] : ahead_) witness.confirmed = witness.confirmed || witness.heard <= heard_by;
}

Verdict RollbackDetector::permit(const Topology& before, const Topology& after) const {
  for (const auto& [who, witness] : ahead_) {
    if (!lacks(before, witness.seen, witness.node)) continue;
    const control::StoreFault fault = describe(before, who, witness.seen, witness.node);
    if (fault.group.empty()) return unavailable("{}", fault.reason);
    const Group* group = after.groups.find(fault.group);
    const bool stays = group != nullptr && group->find(witness.node) != nullptr;
    if (stays && *group != *before.groups.find(fault.group)) return conflict("{}", fault.reason);
  }
  return {};
}

std::optional<control::StoreFault> RollbackDetector::fault(const Topology& held) const {
  std::optional<control::StoreFault> worst;
  for (const auto& [who, witness] : ahead_) {
    if (witness.confirmed && (!worst || !worst->group.empty())) worst = describe(held, who, witness.seen, witness.node);
  }
  return worst;
}

Version RollbackDetector::highest() const {
  Version highest{};
  for (const auto& [who, witness] : ahead_) highest = std::max(highest, witness.seen.version);
  return highest;
}

}  // namespace redoubt::sentinel
