// Applies placement/user_check.h to the nodes and groups that a call names.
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
