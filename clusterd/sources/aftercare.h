// What a former source is told once its follower takes writes. Each step may be repeated, by any cluster daemon.
#pragma once

#include <functional>

#include "clusterd/sources/round.h"

namespace redoubt::clusterd::sources {

// Whether tend_former_source() has anything to do or to watch.
bool needs_tending(const topology::Group& group);
// Settles a source that has just been fenced, points one that follows at the group's present primary, or looks at one
// that was left unfenced. `done` is told whether it was seen to take writes.
void tend_former_source(const Services& services, const topology::Group& group, std::function<void(bool)> done);

}  // namespace redoubt::clusterd::sources
