#pragma once

#include "cli/framework/session.h"

namespace redoubt::cli {

// Restarts each of `hosts`, or every host, in turn: once its loss is safe, and after its primaries have moved away.
// Each step can be repeated, and waits for a cluster daemon that is restarting too.
Outcome restart_hosts(const Session& session);

}  // namespace redoubt::cli
