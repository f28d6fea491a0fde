// A replica ignores its maxmemory, so one that has come back with too small a limit evicts only once it is promoted.
#pragma once

#include <functional>

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

// Runs `switch_over` unless a node that it might promote could not keep the group's data.
std::function<Outcome(const CallPtr&)> guard_switchover(const Context& context, ContextHandler switch_over);

}  // namespace redoubt::clusterd
