// Changes to the set of sentinels, one at a time. Given only an address, the sentinel that receives the change
// dials it to learn the id.
#pragma once

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft;

struct AddVoter {
  Voter voter;
  std::optional<int> format;  // The newest that it knows. Filled in with its id.
};
REDOUBT_RECORD(AddVoter, voter, format)

struct RemoveVoter {
  SentinelId id;
};
REDOUBT_RECORD(RemoveVoter, id)

// The newcomer takes the old one's rank, and may have its address.
struct ReplaceVoter {
  SentinelId id;
  Voter voter;
  std::optional<int> format;
};
REDOUBT_RECORD(ReplaceVoter, id, voter, format)

struct AnnounceVoter {
  SentinelId id;
  std::optional<net::Address> announced;
};
REDOUBT_RECORD(AnnounceVoter, id, announced)

// Takes the topology to this release's format.
struct RaiseFormat {
  std::vector<SentinelId> ready;  // Those that have said that they know it.
};
REDOUBT_RECORD(RaiseFormat, ready)

Verdict edit(Draft& draft, const RaiseFormat& change);
Verdict edit(Draft& draft, const AddVoter& change);
Verdict edit(Draft& draft, const RemoveVoter& change);
Verdict edit(Draft& draft, const ReplaceVoter& change);
Verdict edit(Draft& draft, const AnnounceVoter& change);

}  // namespace redoubt::topology
