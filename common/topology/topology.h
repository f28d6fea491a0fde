// The fleet's one versioned document. It changes only through apply(), in change.h. Copies are cheap: see Table.
#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "common/topology/cluster.h"
#include "common/topology/event.h"
#include "common/topology/group.h"
#include "common/topology/table.h"

namespace redoubt::topology {

// From format 2 on, a voter writes back the fields that it does not know, so a field that an older voter may ignore
// needs no new format. One that it must obey or keep up to date does, as do a new table, enumerator or kind of change,
// and a field in a record that has no UnknownFields. A topology stays in its format until every voter knows the next.
constexpr int kFormatVersion = 2;
constexpr int kFirstFormat = 1;  // Of a program or a view that states none.
constexpr std::size_t kHistoryLimit = 256;

struct Voter {
  SentinelId id;
  net::Address address;
  std::optional<net::Address> announced;  // Where clients reach it, if not at `address`.
  std::optional<Site> site;
  UnknownFields unknown;

  const std::string& host() const { return host_of(site, address); }
  std::string_view zone() const { return zone_of(site); }
  const net::Address& client_address() const { return announced ? *announced : address; }
  bool operator==(const Voter&) const = default;
};
REDOUBT_RECORD(Voter, id, address, announced, site, unknown)

constexpr std::size_t majority_of(std::size_t voters) { return voters / 2 + 1; }

struct Topology {
  int format = kFormatVersion;
  FleetId fleet;
  Version version{};
  std::vector<Voter> voters;  // In order of rank: the first live one proposes first.
  IntentId last_intent{};
  Table<Group> groups;
  Table<Cluster> clusters;
  std::vector<MoveIntent> moves;
  Table<Job> jobs;
  Table<Event> history;  // The outbox: the latest kHistoryLimit events, and older ones until they are archived.
  std::optional<Attendance> attendance;
  std::optional<std::vector<HostMark>> host_marks;
  UnknownFields unknown;

  bool is_upgraded() const { return format >= kFormatVersion; }
  const Voter* find_voter(const SentinelId& id) const;
  const Group* group_of(const NodeId& node) const;
  HostMark mark_of(const std::string& host) const;
  std::size_t quorum_of(const Group& group) const;

  bool operator==(const Topology&) const = default;
};
REDOUBT_RECORD(Topology, format, fleet, version, voters, last_intent, groups, clusters, moves, jobs, history,
               attendance, host_marks, unknown)

// Those in the outbox whose ids are higher.
inline auto events_after(const Topology& topology, std::uint64_t id) {
  return std::ranges::subrange(topology.history.lower_bound(EventId{id + 1}), topology.history.end());
}

// What turns one version into another. Against an empty Topology, whose version is 0, it is the whole document.
struct Patch {
  Version base{};
  Topology changed;  // The tables hold only the rows that differ.
  std::vector<std::string> removed_groups;
  std::vector<std::string> removed_clusters;
  std::vector<JobId> removed_jobs;
  std::vector<EventId> removed_events;
};
REDOUBT_RECORD(Patch, base, changed, removed_groups, removed_clusters, removed_jobs, removed_events)

Patch difference(const Topology& from, const Topology& to);
// Fails if the patch is for another version, or in a newer format.
Result<Topology> patched(const Topology& from, const Patch& patch);

}  // namespace redoubt::topology
