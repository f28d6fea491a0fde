// The dry run of admitting a sentinel.
#pragma once

#include "clusterd/routes/context.h"

namespace redoubt::clusterd {

// Answers the call once it has learnt who is at the newcomer's address. `change` adds a voter, or replaces one.
void preview_admission(const Context& context, const CallPtr& call, topology::Change change);

}  // namespace redoubt::clusterd
