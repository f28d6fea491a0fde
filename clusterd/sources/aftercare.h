// What a former source is told once its follower takes writes. Each step may be repeated, by any cluster daemon.
#pragma once

#include <functional>

#include "clusterd/sources/round.h"

namespace redoubt::clusterd::sources {

// Whether a source that follows the group has lost its count of the commands that it failed, as it does in a restart.
bool has_lost_count(const topology::FormerSource& former, const ServerInfo& info);

// Settles a source that has just been fenced, keeps one that follows on the group's present primary, and notices one
// that has lost its fence. `done` is told whether it was seen to take writes.
void tend_former_source(const Services& services, const topology::Group& group, std::function<void(bool)> done);

}  // namespace redoubt::clusterd::sources
