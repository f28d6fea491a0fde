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

bool was_recovered(const Topology& seen, const Topology& stored);  // By force, in between.
std::optional<control::StoreFault> check_succession(const Topology& seen, const Topology& stored);

struct KeysAt {
  const Table<control::Entry>& entries;
  std::uint64_t revision;  // At which they were read.
};
constexpr std::uint64_t kNothingSeen = 1;  // The revision of an empty etcd.

// `in_doubt` says that etcd has been found to have gone back, so that a missing key was lost, not deleted.
std::optional<control::StoreFault> check_keys(const KeysAt& seen, const KeysAt& stored, bool in_doubt, bool with_pages);

}  // namespace redoubt::sentinel
