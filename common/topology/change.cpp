#include "common/topology/change.h"

#include "common/topology/draft.h"
#include "common/topology/handoffs.h"

namespace redoubt::topology {

Result<Topology, Refusal> apply(const Topology& topology, const Change& change, UnixMillis now,
                                const std::optional<std::string>& actor) {
  Draft draft{topology, now, actor};
  draft.version = successor(draft.version);
  TRY(std::visit([&](const auto& particular) { return edit(draft, particular); }, change));
  if (draft.is_same_as(topology)) return topology;
  stamp_changes(topology, draft);
  return std::move(static_cast<Topology&>(draft));
}

Verdict check_unchanged(const Topology& topology, Version seen, const std::optional<std::vector<std::string>>& groups) {
  if (topology.version == seen) return {};
  if (!groups || !topology.is_upgraded() || topology.version < seen) {
    return stale("the topology is at version {}, not {}", number(topology.version), number(seen));
  }
  for (const std::string& name : *groups) {
    const Group* group = topology.groups.find(name);
    if (group == nullptr || group->changed > seen)
      return stale("group '{}' has changed since version {}", name, number(seen));
  }
  return {};
}

}  // namespace redoubt::topology
