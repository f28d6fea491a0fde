#pragma once

#include "cli/framework/session.h"

namespace redoubt::cli {

// Restarts the nodes of each of `groups` in turn, the primary last and after a switchover. It runs --exec for each,
// or waits for the operator to restart it, and goes on only when the group is in sync again.
Outcome restart_groups(const Session& session);

}  // namespace redoubt::cli
