// Changes the topology on behalf of an API call: ETags, If-Match, and the sentinels' refusals as HTTP statuses.
#pragma once

#include <functional>
#include <string>

#include "clusterd/api/route.h"
#include "clusterd/fleet/fleet.h"

namespace redoubt::clusterd {

Outcome to_outcome(const topology::Verdict& verdict);

// Of the resource that the call names, in quotes. Empty if there is no such resource.
std::string etag_of(const Fleet& fleet, const Call& call);
Outcome check_if_match(const Fleet& fleet, const Call& call);

// Whether the change would be accepted now.
Outcome preview_change(const Fleet& fleet, const topology::Change& change);
// Honours the call's If-Match. Calls `then` once the change is made, and otherwise fails the call.
void propose_change(Fleet& fleet, const CallPtr& call, topology::Change change, std::function<void()> then);

}  // namespace redoubt::clusterd
