// Rebuilds a topology that has gone back, from what its nodes have seen. No clock, socket or disk.
// - Each group is taken whole from the newest view of it, and each cluster's slots from the newest map of it.
// - Epochs and stamps are not raised, so a node that was silent and knows more is still noticed when it returns.
// - It refuses rather than guess who owns a slot, or who leads a group.
#pragma once

#include <optional>
#include <span>

#include "common/topology/draft.h"
#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

// What one node says.
struct ReportedView {
  net::Address address;
  control::NodeStatus status;
  std::optional<NodeView> view;  // The newest that it has had, in any run.
};

// Also leaps the version past `seen`, resets the in-sync sets, and ends every switchover, move and job.
Verdict reconstruct(Draft& draft, std::span<const ReportedView> reported_views, Version seen);

}  // namespace redoubt::sentinel
