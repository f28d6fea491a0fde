// Refuses a request that would have a node give up a password for the users of what it joins.
// The node would stay out by itself, but only after the topology had named it, so a node that cannot be asked is let
// by.
#pragma once

#include <functional>

#include "clusterd/api/call.h"

namespace redoubt::clusterd {

class Fleet;
class NodeLinks;

enum class Joining { kNewGroup, kNode, kNewCluster, kShard };

// A handler that makes the check, and then passes the call to `handler`, which judges all else about it.
std::function<Outcome(const CallPtr&)> checking_access(const Fleet& fleet, NodeLinks& links, Joining joining,
                                                       std::function<Outcome(const CallPtr&)> handler);

}  // namespace redoubt::clusterd
