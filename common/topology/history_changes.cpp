#include "common/topology/history_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {
namespace {

Attendance& attendance_of(Draft& draft) { return draft.attendance ? *draft.attendance : draft.attendance.emplace(); }

void mark_sentinel(Draft& draft, const Voter& voter, bool up, UnixMillis at) {
  if (is_recorded_as_down(draft, voter.id) != up) return;
  std::vector<SentinelId>& down = attendance_of(draft).down;
  std::erase_if(down, [&](const SentinelId& id) { return id == voter.id || draft.find_voter(id) == nullptr; });
  if (!up) down.push_back(voter.id);
  draft.record({.at = at,
                .kind = up ? EventKind("sentinel_up") : EventKind("sentinel_down"),
                .severity = up ? Severity::kInfo : Severity::kWarning,
                .message = fmt::format("Sentinel {} is {}.", to_string(voter.address), up ? "back" : "down")});
}

const Event* latest_of(const Topology& topology, const Group& group, bool blocked) {
  // The first format keeps nothing in the group, but its outbox is short.
  if (!topology.is_upgraded()) return find_explained(topology, group.name, group.epoch, blocked);
  const std::optional<Event>& kept = blocked ? group.blocked : group.promotion;
  return kept && kept->explanation && kept->epoch == group.epoch ? &*kept : nullptr;
}

}  // namespace

Verdict edit(Draft& draft, const TrimHistory& change) {
  TRY(draft.check_upgraded());
  Table<Event> kept;
  std::size_t left = draft.history.size();
  for (const Event& event : draft.history) {
    if (left-- <= kHistoryLimit || event.id > change.archived) kept.put(event);
  }
  draft.history = std::move(kept);
  return {};
}

Verdict edit(Draft& draft, const ReportSentinel& change) {
  TRY(draft.check_upgraded());
  const Voter* voter = draft.find_voter(change.id);
  if (voter == nullptr) return not_found("there is no sentinel {}", change.id.text);
  mark_sentinel(draft, *voter, change.up, draft.now);
  return {};
}

Verdict edit(Draft& draft, const ReportQuorumLoss& change) {
  TRY(draft.check_upgraded());
  if (draft.attendance && draft.attendance->quorum_loss_recorded > change.seen) return {};
  attendance_of(draft).quorum_loss_recorded = draft.version;
  const UnixMillis lost_at = change.lost_at.value_or(change.restored_at);
  for (const SentinelId& id : change.missing) {
    if (const Voter* voter = draft.find_voter(id)) mark_sentinel(draft, *voter, false, lost_at);
  }
  draft.record({.at = lost_at,
                .kind = "quorum_lost",
                .severity = Severity::kCritical,
                .message = change.lost_at ? "The sentinels lost their quorum, so no group could fail over."
                                          : "The sentinels had no quorum before they started again, so no group could "
                                            "fail over. None of them saw when that began."});
  const std::chrono::duration<double> lasted = change.restored_at - lost_at;
  draft.record({.at = change.restored_at,
                .kind = "quorum_restored",
                .message = fmt::format("The sentinels have a quorum again{}.",
                                       change.lost_at ? fmt::format(", after {:.0f} s", lasted.count()) : "")});
  return {};
}

bool is_recorded_as_down(const Topology& topology, const SentinelId& id) {
  return topology.attendance && std::ranges::count(topology.attendance->down, id) > 0;
}

const Event* promotion_of(const Topology& topology, const Group& group) { return latest_of(topology, group, false); }

const Event* blocked_failover_of(const Topology& topology, const Group& group) {
  return latest_of(topology, group, true);
}

const Event* find_explained(const Topology& topology, const std::string& group, Epoch epoch, bool blocked) {
  const Group* row = blocked ? nullptr : topology.groups.find(group);
  if (row != nullptr && row->promotion && row->promotion->epoch == epoch)
    return topology.history.find(row->promotion->id);
  const Event* latest = nullptr;
  for (const Event& event : topology.history) {
    if (event.epoch != epoch || !event.explanation || event.group != group) continue;
    if ((event.kind == "failover_blocked") == blocked) latest = &event;
  }
  return latest;
}

}  // namespace redoubt::topology
