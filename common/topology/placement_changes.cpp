#include "common/topology/placement_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {

Verdict edit(Draft&, const StartPlacement&) { return invalid("change", "this release runs no such job"); }
Verdict edit(Draft&, const BeginPlacementStep&) { return invalid("change", "this release runs no such job"); }
Verdict edit(Draft&, const EndPlacementStep&) { return invalid("change", "this release runs no such job"); }

}  // namespace redoubt::topology
