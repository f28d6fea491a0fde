// What a log has yet to take from its outbox, and how that joins the head. The outbox of the audit log is the list
// under kAuditKey, to which cluster daemons add. That of the other logs is the topology's table of events.
#pragma once

#include <limits>

#include "common/history/log.h"
#include "common/topology/topology.h"

namespace redoubt::history {

constexpr std::string_view kAuditKey = "audit";
constexpr std::size_t kAnySize = std::numeric_limits<std::size_t>::max();
constexpr Millis kFoldWindow = std::chrono::hours(1);  // The longest pause between two repeats in one entry.

struct Intake {
  std::vector<Entry> entries;
  std::uint64_t through = 0;            // The head's next `taken`.
  std::optional<UnixMillis> gap_until;  // The outbox has dropped something from this time or before.
};

// Of what follows `taken`, as much as fits in `most_bytes`, and one entry more.
Intake intake_of_events(Log log, const topology::Topology& topology, std::uint64_t taken, topology::EventId up_to,
                        std::size_t most_bytes = kAnySize);
Result<Intake> intake_of_audit(std::string_view list, std::uint64_t taken, std::size_t most_bytes = kAnySize);
// The last event of which a log that has taken this much needs nothing more.
topology::EventId events_taken(Log log, std::uint64_t taken);

// A repeat takes the place of the entry that it repeats, at the head's end.
void take_in(Head& head, Intake intake);

// With all that a filter looks at, but no record.
Entry outline_of(const topology::Event& event);
Entry outline_of(const topology::Job& job);
// "failover", "switchover" or "forced". The event must have an explanation.
std::string_view failover_kind(const topology::Event& event);

Result<topology::Event> event_in(const Entry& entry);
Result<topology::Job> job_in(const Entry& entry);

}  // namespace redoubt::history
