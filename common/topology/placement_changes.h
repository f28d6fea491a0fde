// Changes that carry out the jobs which repair the fleet, drain a host or balance.
#pragma once

#include <optional>
#include <string>

#include "common/topology/cluster.h"
#include "common/topology/group.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;

// With no steps the job succeeds at once. A job that drains a host marks it in the same change.
struct StartPlacement {
  Job job;
};
REDOUBT_RECORD(StartPlacement, job)

// For a step that replaces a node, `newcomer` joins the group in the same change.
struct BeginPlacementStep {
  JobId job;
  std::size_t step = 0;
  std::optional<Node> newcomer;
};
REDOUBT_RECORD(BeginPlacementStep, job, step, newcomer)

// For a step that replaces a node, the old one leaves the group in the same change, or after an error the new one.
struct EndPlacementStep {
  JobId job;
  std::size_t step = 0;
  std::string error;  // Empty for a success.
  Epoch epoch{};      // This and the next are those of the group in which the proposer saw the newcomer in sync.
  Revision revision{};
};
REDOUBT_RECORD(EndPlacementStep, job, step, error, epoch, revision)

Verdict edit(Draft& draft, const StartPlacement& change);
Verdict edit(Draft& draft, const BeginPlacementStep& change);
Verdict edit(Draft& draft, const EndPlacementStep& change);

}  // namespace redoubt::topology
