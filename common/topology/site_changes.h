// Changes to where members are, and to what an operator has said of a host.
#pragma once

#include <optional>
#include <string>

#include "common/topology/ids.h"
#include "common/topology/refusal.h"
#include "common/topology/site.h"

namespace redoubt::topology {

struct Draft;

// The node that is on record as `was` answers at `address`, and says this of its machine.
struct LocateNode {
  std::string group;
  Member was;
  net::Address address;
  std::optional<Site> site;
};
REDOUBT_RECORD(LocateNode, group, was, address, site)

struct LocateVoter {
  SentinelId id;
  net::Address address;
  std::optional<Site> site;
};
REDOUBT_RECORD(LocateVoter, id, address, site)

struct MarkHost {
  std::string host;
  std::optional<bool> drained;
  std::optional<bool> maintenance;
};
REDOUBT_RECORD(MarkHost, host, drained, maintenance)

Verdict edit(Draft& draft, const LocateNode& change);
Verdict edit(Draft& draft, const LocateVoter& change);
Verdict edit(Draft& draft, const MarkHost& change);

}  // namespace redoubt::topology
