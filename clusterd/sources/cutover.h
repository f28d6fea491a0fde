// The cut-over: a follower leaves its source and takes writes, with nothing lost.
// 1. Once the follower is close behind, the topology records which fences are about to be raised.
// 2. The source is paused, the follower catches up, and the source and its replicas are fenced and read again.
// 3. One change of the topology, which needs that record to stand, is the point of no return.
// A failure before that lifts the fences. If this daemon dies, any daemon's Keeper lifts them or sees to the rest.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/api/problem.h"
#include "clusterd/sources/round.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd::sources {

struct CutoverResult {
  Follower follower;             // Under its new name, if it has taken one.
  std::optional<Millis> paused;  // From the source's pause until the follower took writes. Nothing if not fenced.
  std::vector<std::string> notes;
  bool fences = false;
};

struct CutoverRequest {
  Follower follower;
  std::string actor;
  bool is_dry_run = false;
  std::function<Outcome()> may_begin;  // Asked once the follower is ready.
};

void cut_over(const Services& services, CutoverRequest request,
              std::function<void(Result<CutoverResult, Problem>)> done);
// Calls `done` once its groups take writes, or with a problem.
void await_writes(const Services& services, const Follower& follower, std::function<void(Outcome)> done);

}  // namespace redoubt::clusterd::sources
