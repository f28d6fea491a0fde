// What concerns only clients never refuses a command from a primary, the AOF or a slot move: it has already run.
#pragma once

#include "server/data/keyspace/context.h"
#include "server/engine/call.h"
#include "server/engine/server.h"

namespace redoubt::server {

// Also true of what a replayed script calls.
inline bool is_replayed(const Call& call) { return call.server.keyspace().running.from_stream; }
// The call must keep to database 0, and to the slot of its keys.
inline bool is_bound_by_slots(const Call& call) { return call.server.slots_spread && !is_replayed(call); }

}  // namespace redoubt::server
