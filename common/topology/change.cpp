#include "common/topology/change.h"

#include "common/topology/draft.h"
#include "common/topology/handoffs.h"

namespace redoubt::topology {

Result<Topology, Refusal> apply(const Topology& topology, const Change& change, UnixMillis now) {
  Draft draft{topology, now};
  draft.version = successor(draft.version);
  TRY(std::visit([&](const auto& particular) { return edit(draft, particular); }, change));
  stamp_changes(topology, draft);
  return std::move(static_cast<Topology&>(draft));
}

}  // namespace redoubt::topology
