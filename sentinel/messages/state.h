// What the store holds, what can be asked of it, and what a sentinel keeps of it on disk.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/control/messages.h"
#include "sentinel/messages/key_state.h"

namespace redoubt::sentinel {

using namespace topology;

// How far a forced recovery moves each counter: past anything that was lost, so that everyone takes it as newer.
constexpr std::uint64_t kRecoveryLeap = 1'000'000;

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
  // With `keys`, a new version of any key is above this. With etcd, it is the revision of `entries`.
  Version last_entry{};
  std::optional<KeyEra> keys;  // From format 2 on, in the quorum store.

  // A change of voters has begun, and the topology or some key still needs the former ones.
  bool needs_former_voters() const { return !former_voters.empty() || (keys && !keys->former_voters.empty()); }
};
REDOUBT_RECORD(Header, serial, lineage, former_voters, last_entry, keys)

struct State {
  Header header;
  Topology topology;
  // The other keys, until they have registers of their own. With etcd, those that are not pages. See Store::entries().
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

// Begins an era of the keys in which each is rewritten, unless one after `era` has begun already.
struct BeginRewrite {
  std::uint64_t era = 0;
};
REDOUBT_RECORD(BeginRewrite, era)

struct EndRewrite {
  std::uint64_t era = 0;
  Version highest{};  // No deleted key that was left out has a higher version.
};
REDOUBT_RECORD(EndRewrite, era, highest)

using Request = std::variant<Barrier, control::Propose, control::WriteKey, BeginRewrite, EndRewrite>;

// Begins the next era of the keys. Its number is above those of the eras that a forced recovery may have lost.
void begin_era(Header& header, bool rewriting);

Verdict check_write(const control::WriteKey& request);
Verdict check_condition(const control::WriteKey& request, Version present);
Refusal keys_have_moved();  // For a write that reached the topology's register too late. It had no effect.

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
  State value;     // Accepted, and perhaps never chosen.
  State chosen;    // The latest known to be chosen.
  SavedKeys keys;  // From a file of their own.

  Status replay(const JournalRecord& record);
  JournalRecord as_record() const { return {promised, accepted, whole(value), whole(chosen)}; }
};

}  // namespace redoubt::sentinel
