// Gives a group or cluster the source that a call names.
#pragma once

#include <functional>
#include <string>

#include "clusterd/routes/context.h"
#include "clusterd/sources/source_map.h"

namespace redoubt::clusterd {

using OnSource = std::function<Outcome(const topology::OutsideSource&, const sources::SourceMap&)>;

// Finds the source's primaries, and fails the call if it is of the wrong kind. A lone server need not answer.
Outcome find_source(const Context& context, const CallPtr& call, bool for_cluster, OnSource then);
// Answers a dry run, fails the call, or makes the change and calls `then` once the users have been copied.
Outcome follow_source(const Context& context, const CallPtr& call, const sources::Follower& follower,
                      std::function<void()> then);
// So that a new follower is protected as its source is before its caller goes on.
void await_users(const Context& context, const sources::Follower& follower, std::function<void()> then);
std::size_t count_shards(const sources::SourceMap& map);  // Those that have slots.

}  // namespace redoubt::clusterd
