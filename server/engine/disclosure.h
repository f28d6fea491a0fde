// Which requests may tell something of the data. Their replies are held until they are safe, and a node whose data
// cannot be trusted refuses them. That is every command but those on one list, so a new command is held by default.
#pragma once

#include "server/engine/gate.h"

namespace redoubt::server {

// `interrupts_script`: the request runs while a long script lets other clients in.
bool is_listed_as_telling_nothing(const Request& request, bool interrupts_script);

inline bool tells_of_data(const Request& request, bool interrupts_script = false) {
  return request.touches_data() || !is_listed_as_telling_nothing(request, interrupts_script);
}

// Of a gate's refusal. Most speak only of permissions or the topology, and a client needs them from a stalled node.
bool tells_of_data(const Error& refusal);

}  // namespace redoubt::server
