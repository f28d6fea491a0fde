// Whether an orchestrator that restarts sentinels one at a time may go on from this one. No clock, socket or disk.
#pragma once

#include "common/base/result.h"
#include "common/topology/topology.h"

namespace redoubt::sentinel {

// Ready if every group could still fail over with one voter less, or if all of the voters are up.
// `live` counts the voters that this sentinel hears, itself included. The error says why it is not ready.
Status check_ready(const topology::Topology& topology, bool has_majority, std::size_t live);

}  // namespace redoubt::sentinel
