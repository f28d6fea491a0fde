// What happened to the fleet, and for a failover, why.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/net/address.h"
#include "common/topology/cluster.h"
#include "common/topology/event_kind.h"
#include "common/topology/ids.h"

namespace redoubt::topology {

struct Suspicion {
  SentinelId sentinel;
  std::string reason;
  UnixMillis at;  // By that sentinel's clock.
  UnknownFields unknown;

  bool operator==(const Suspicion&) const = default;
};
REDOUBT_RECORD(Suspicion, sentinel, reason, at, unknown)

struct Candidate {
  NodeId node;
  net::Address address;
  std::optional<Position> position;  // Nothing if it did not answer.
  int priority = 0;
  bool chosen = false;
  std::string reason;  // Why it won or lost.
  UnknownFields unknown;

  bool operator==(const Candidate&) const = default;
};
REDOUBT_RECORD(Candidate, node, address, position, priority, chosen, reason, unknown)

// Named "suspected", "quorum", "proposed", "committed" and "serving". The last two are added afterwards.
struct Step {
  std::string name;
  Micros elapsed{};  // Since the first step.
  UnknownFields unknown;

  bool operator==(const Step&) const = default;
};
REDOUBT_RECORD(Step, name, elapsed, unknown)

// How long the silence was that led to a failover, and why it was that long.
struct Timeout {
  Millis length{};
  std::string reason;
  UnknownFields unknown;

  bool operator==(const Timeout&) const = default;
};
REDOUBT_RECORD(Timeout, length, reason, unknown)

struct Explanation {
  SentinelId decided_by;
  net::Address old_primary;
  std::vector<Suspicion> suspicions;
  std::vector<Candidate> candidates;
  std::vector<Step> steps;
  std::string may_lose;            // Empty if no acknowledged write can have been lost.
  std::string advice;              // For a failover that could not happen: what the operator can do.
  std::optional<Timeout> timeout;  // Nothing unless the old primary was silent.
  std::string cause;               // If it answered, yet could not serve. Such as "could not write to its disk".
  UnknownFields unknown;

  bool operator==(const Explanation&) const = default;
};
REDOUBT_RECORD(Explanation, decided_by, old_primary, suspicions, candidates, steps, may_lose, advice, timeout, cause,
               unknown)

enum class Severity { kInfo, kWarning, kCritical };
BOOST_DESCRIBE_ENUM(Severity, kInfo, kWarning, kCritical)

// One value that an event changed, as text. An absent one was not set, or is a secret.
struct Alteration {
  std::string field;
  std::optional<std::string> from;
  std::optional<std::string> to;
  UnknownFields unknown;

  bool operator==(const Alteration&) const = default;
};
REDOUBT_RECORD(Alteration, field, from, to, unknown)

using Alterations = std::vector<Alteration>;

struct Event {
  EventId id{};  // 0 for a live event, which is not in the history.
  UnixMillis at;
  EventKind kind;
  Severity severity = Severity::kInfo;
  std::string message;  // One sentence for the operator.
  std::string group;
  std::string cluster;
  NodeId node;
  JobId job;
  Epoch epoch{};
  std::optional<Explanation> explanation;
  std::optional<Alterations> changes;
  std::optional<std::string> actor;            // Who asked for it, if anyone did.
  std::optional<std::vector<Job>> ended_jobs;  // On their way to the history of jobs.
  UnknownFields unknown;

  EventId key() const { return id; }
  bool operator==(const Event&) const = default;
};
REDOUBT_RECORD(Event, id, at, kind, severity, message, group, cluster, node, job, epoch, explanation, changes, actor,
               ended_jobs, unknown)

// What the history last said of the sentinels, so that it says each thing once.
struct Attendance {
  std::vector<SentinelId> down;
  Version quorum_loss_recorded{};
  UnknownFields unknown;

  bool operator==(const Attendance&) const = default;
};
REDOUBT_RECORD(Attendance, down, quorum_loss_recorded, unknown)

}  // namespace redoubt::topology
