// Changes that only concern the history. The topology's table of events is its outbox: see common/history.
#pragma once

#include <optional>
#include <vector>

#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft;

// From a sentinel: the events up to `archived` are in the history's own keys. The latest kHistoryLimit stay.
struct TrimHistory {
  EventId archived{};
};
REDOUBT_RECORD(TrimHistory, archived)

// From a sentinel: another has stopped answering, or answers again. It changes nothing if that is on record.
struct ReportSentinel {
  SentinelId id;
  bool up = false;
};
REDOUBT_RECORD(ReportSentinel, id, up)

// From each sentinel that saw the quorum return. Only the first report of an outage changes anything.
struct ReportQuorumLoss {
  Version seen{};                     // The reporter's, when the quorum returned.
  std::optional<UnixMillis> lost_at;  // Nothing if the reporter was not running then.
  UnixMillis restored_at;
  std::vector<SentinelId> missing;  // Those that did not answer it meanwhile.
};
REDOUBT_RECORD(ReportQuorumLoss, seen, lost_at, restored_at, missing)

Verdict edit(Draft& draft, const TrimHistory& change);
Verdict edit(Draft& draft, const ReportSentinel& change);
Verdict edit(Draft& draft, const ReportQuorumLoss& change);

bool is_recorded_as_down(const Topology& topology, const SentinelId& id);

// The failover or switchover that began the group's present epoch, however long ago, or null. Its explanation may lack
// the suspicions, candidates and steps.
const Event* promotion_of(const Topology& topology, const Group& group);
// Likewise, the latest failover that could not happen in this epoch.
const Event* blocked_failover_of(const Topology& topology, const Group& group);
// Searches the whole outbox for the latest such event of any epoch.
const Event* find_explained(const Topology& topology, const std::string& group, Epoch epoch, bool blocked);

}  // namespace redoubt::topology
