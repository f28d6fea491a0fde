#include "common/topology/change.h"

#include "common/topology/draft.h"

namespace redoubt::topology {

Result<Topology, Refusal> apply(Topology topology, const Change& change, UnixMillis now) {
  Draft draft{std::move(topology), now};
  draft.version = successor(draft.version);
  TRY(std::visit([&](const auto& particular) { return edit(draft, particular); }, change));
  return std::move(static_cast<Topology&>(draft));
}

}  // namespace redoubt::topology
