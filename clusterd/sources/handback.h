// The way back to a stock source: the follower stops taking writes, the source gets all that it lacks, and one change
// of the topology makes the follower copy it again. The Keeper then lifts the source's fences. A failure before that
// change lets the follower take writes again, and leaves the source fenced.
#pragma once

#include <functional>
#include <string>

#include "clusterd/api/problem.h"
#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

struct HandbackRequest {
  Follower follower;
  std::string actor;
  bool is_dry_run = false;
};

// Whether the source must be sent every key, for which writes stop throughout.
bool needs_copy_back(const topology::FormerSource& former);
// Yields the follower, under its first name if it had taken its source's.
void hand_back(const Services& services, HandbackRequest request, std::function<void(Result<Follower, Problem>)> done);

}  // namespace redoubt::clusterd::sources
