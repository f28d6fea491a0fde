// Which moves to begin next. It follows from the topology alone, so any clusterd, or two at once, may ask.
#pragma once

#include <string>
#include <vector>

#include "common/base/function_ref.h"
#include "common/base/time.h"
#include "common/topology/cluster_changes.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

// Batches of `job` that can run beside each other and beside those under way. Steps wait for groups that do not serve.
std::vector<topology::BeginMove> next_moves(const topology::Topology& topology, const topology::Job& job,
                                            FunctionRef<bool(const topology::Group&)> serves);

// How long a job rests after this many aborted moves in a row.
Millis retry_delay(std::uint32_t failed_attempts);

}  // namespace redoubt::clusterd
