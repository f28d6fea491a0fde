// The parts of plans that concern the voting sentinels. Each adds to `plan`.
// - The voters grow only to three or five, since an even number survives no more losses than one fewer does.
// - No step puts a second voter on a host, unless the voter that it replaces shared one.
#pragma once

#include "clusterd/placement/plans.h"

namespace redoubt::clusterd::placement {

// Admits blank sentinels and replaces dead ones. With all of them up, it adds voters, or else spreads them.
void plan_voter_repair(Layout& layout, const Policy& policy, Initiative initiative, Plan& plan);
void plan_voter_drain(Layout& layout, std::size_t host, Initiative initiative, Plan& plan);
void plan_voter_spread(Layout& layout, Initiative initiative, Plan& plan);

}  // namespace redoubt::clusterd::placement
