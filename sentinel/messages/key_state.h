// The quorum store's registers for the keys other than the topology, and what a sentinel keeps of them on disk.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/topology/topology.h"
#include "sentinel/messages/ballot.h"

namespace redoubt::sentinel {

// Who votes on the keys. It is kept beside the topology, and every round of a key names its number, which a voter
// refuses once it has met a higher one.
// - A change of voters begins an era in which rounds need a majority of both sets, and every key is rewritten.
// - When that is done the next era begins, and what was not rewritten no longer counts, on any voter.
// - A rewrite leaves out the deleted keys. So one with unchanged voters clears them away, and needs only a majority.
struct KeyEra {
  std::uint64_t number = 0;
  std::uint64_t kept_since = 0;  // Votes of earlier eras do not count.
  bool rewriting = false;
  std::vector<topology::Voter> former_voters;

  bool operator==(const KeyEra&) const = default;
};
REDOUBT_RECORD(KeyEra, number, kept_since, rewriting, former_voters)

using WriteId = std::uint64_t;  // Random. It also names the value that the write stored.

// What a register took in one round, but for the value's bytes.
struct KeyVote {
  Ballot ballot;
  topology::Version version{};
  bool deleted = true;
  std::vector<WriteId> writes;  // The latest few, this one's last.

  WriteId write() const { return writes.empty() ? 0 : writes.back(); }
};
REDOUBT_RECORD(KeyVote, ballot, version, deleted, writes)

struct KeyRegister {
  std::string name;
  Ballot promised;
  std::optional<KeyVote> learnt;    // The latest known to be chosen.
  std::optional<KeyVote> accepted;  // Later than that, and perhaps never chosen.

  const std::optional<KeyVote>& vote() const { return accepted ? accepted : learnt; }
  std::vector<WriteId> values() const;  // Those that the two votes need.
};
REDOUBT_RECORD(KeyRegister, name, promised, learnt, accepted)

struct KeyValue {
  std::string name;
  WriteId write = 0;
  std::string bytes;
};
REDOUBT_RECORD(KeyValue, name, write, bytes)

// Has one field. A value comes before the first register that needs it, and is not repeated for later votes.
struct KeyRecord {
  std::optional<std::uint64_t> era;
  std::optional<KeyValue> value;
  std::optional<KeyRegister> key;
  std::optional<std::string> forgotten;
};
REDOUBT_RECORD(KeyRecord, era, value, key, forgotten)

// The sum of such records.
struct SavedKeys {
  struct Key {
    KeyRegister state;
    std::map<WriteId, std::string> values;
  };

  std::uint64_t era = 0;
  std::map<std::string, Key> keys;

  Status replay(KeyRecord record);
};

}  // namespace redoubt::sentinel
