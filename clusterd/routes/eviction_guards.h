// A node that follows another ignores its maxmemory, so one with too small a limit evicts only once it takes writes.
#pragma once

#include <functional>
#include <vector>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

// Runs `switch_over` unless a node that it might promote could not keep the group's data.
std::function<Outcome(const CallPtr&)> guard_switchover(const Context& context, ContextHandler switch_over);
// Refuses if a group's copy of its source is larger than its primary's maxmemory.
void check_copies_fit(const Context& context, const std::vector<const topology::Group*>& groups,
                      std::function<void(Outcome)> done);

}  // namespace redoubt::clusterd
