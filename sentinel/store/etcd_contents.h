// What etcd holds under the prefix, and whether it may follow what a sentinel has seen there. etcd's revision cannot
// say: after a restore from a snapshot it counts up again. No clock, socket or disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

// A key's version is its revision in etcd, above a count of the topology's leaps. So versions rise after a restore too.
Version entry_version(const Topology& topology, std::uint64_t revision);
std::uint64_t revision_of(const control::Entry& entry);

// In both states the serial's count is the revision at which they were read. `in_doubt` says that etcd has been found
// to have gone back, so that a missing key was lost, not deleted.
std::optional<control::StoreFault> check_succession(const State& seen, const State& stored, bool in_doubt);

}  // namespace redoubt::sentinel
