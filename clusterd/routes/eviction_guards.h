// A node that follows another ignores its maxmemory, so one with too small a limit evicts only once it takes writes.
#pragma once

#include <functional>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

// Runs `switch_over` unless a node that it might promote could not keep the group's data.
std::function<Outcome(const CallPtr&)> guard_switchover(const Context& context, ContextHandler switch_over);
// Runs `cut_over` unless the copy is larger than the primary's maxmemory and the call has no `force`.
std::function<Outcome(const CallPtr&)> guard_cutover(const Context& context, ContextHandler cut_over);

}  // namespace redoubt::clusterd
