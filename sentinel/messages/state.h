// What the store holds, what can be asked of it, and what a sentinel keeps of it on disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/control/messages.h"

namespace redoubt::sentinel {

using namespace topology;

// How far a forced recovery moves each counter: past anything that was lost, so that everyone takes it as newer.
constexpr std::uint64_t kRecoveryLeap = 1'000'000;

struct Ballot {
  std::uint64_t generation = 0;  // Raised only by a forced recovery, so the voters that it dropped can never outbid.
  std::uint64_t round = 0;
  std::uint64_t proposer = 0;  // Random for each run, so a proposer needs no disk to keep its ballots unique.

  auto operator<=>(const Ballot&) const = default;
};
REDOUBT_RECORD(Ballot, generation, round, proposer)

// Orders the states that were chosen.
struct Serial {
  std::uint64_t generation = 0;
  std::uint64_t count = 0;

  auto operator<=>(const Serial&) const = default;
};
REDOUBT_RECORD(Serial, generation, count)

struct Header {
  Serial serial;
  std::vector<Ballot> lineage;       // The ballots that made the latest few states, this one's last.
  std::vector<Voter> former_voters;  // While the voters change, rounds need a majority of these too.
  Version last_entry{};
};
REDOUBT_RECORD(Header, serial, lineage, former_voters, last_entry)

struct State {
  Header header;
  Topology topology;
  Table<control::Entry> entries;

  bool blank() const { return topology.fleet.empty(); }
  Ballot origin() const { return header.lineage.empty() ? Ballot{} : header.lineage.back(); }  // Names this state.
};

// A state, as its difference from another.
struct Delta {
  std::optional<Ballot> base;  // The other's origin; nothing if this is the whole state.
  Header header;
  Patch topology;
  Table<control::Entry> entries;
  std::vector<std::string> removed_entries;
};
REDOUBT_RECORD(Delta, base, header, topology, entries, removed_entries)

Delta delta_between(const State& from, const State& to);
inline Delta whole(const State& state) { return delta_between({}, state); }
Result<State> rebuild(const State& from, const Delta& delta);

// Changes nothing. Once it is done, the sentinel knows of everything that was chosen before it.
struct Barrier {};
REDOUBT_RECORD(Barrier)

using Request = std::variant<Barrier, control::Propose, control::WriteKey>;

// Refuses a change with fields of a newer release, which this sentinel could neither apply nor pass on.
Verdict check_understood(const control::Propose& request);
// Applies the request to `state`, or leaves that alone and says why.
control::Outcome execute(State& state, const Request& request, UnixMillis now);

struct JournalRecord {
  std::optional<Ballot> promised;
  std::optional<Ballot> accepted;
  std::optional<Delta> value;
  std::optional<Delta> chosen;
};
REDOUBT_RECORD(JournalRecord, promised, accepted, value, chosen)

// The sum of a journal's records.
struct Saved {
  Ballot promised;
  Ballot accepted;
  State value;   // Accepted, and perhaps never chosen.
  State chosen;  // The latest known to be chosen.

  Status replay(const JournalRecord& record);
  JournalRecord as_record() const { return {promised, accepted, whole(value), whole(chosen)}; }
};

}  // namespace redoubt::sentinel
