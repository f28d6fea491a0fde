// Changes to the set of sentinels, one at a time. Given only an address, the sentinel that receives the change
// dials it to learn the id.
#pragma once

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft;

struct AddVoter {
  Voter voter;
};
REDOUBT_RECORD(AddVoter, voter)

struct RemoveVoter {
  SentinelId id;
};
REDOUBT_RECORD(RemoveVoter, id)

// The newcomer takes the old one's rank, and may have its address.
struct ReplaceVoter {
  SentinelId id;
  Voter voter;
};
REDOUBT_RECORD(ReplaceVoter, id, voter)

struct AnnounceVoter {
  SentinelId id;
  std::optional<net::Address> announced;
};
REDOUBT_RECORD(AnnounceVoter, id, announced)

Verdict edit(Draft& draft, const AddVoter& change);
Verdict edit(Draft& draft, const RemoveVoter& change);
Verdict edit(Draft& draft, const ReplaceVoter& change);
Verdict edit(Draft& draft, const AnnounceVoter& change);

}  // namespace redoubt::topology
