// What sentinels say to each other. Any of it may be lost, repeated or reordered without harm.
#pragma once

#include "sentinel/messages/key_messages.h"
#include "sentinel/messages/state.h"

namespace redoubt::sentinel {

// The heartbeat.
struct Hello {
  FleetId fleet;
  Serial serial;
  Version version{};
  bool able = false;                    // It votes, and hears from a majority.
  int format = kFirstFormat;            // The topology's newest that it knows.
  Millis slowest_sync{};                // Of its recent syncs to disk.
  bool asks = false;                    // For a Hello in return, at once.
  Millis majority_for{};                // How long it has had a majority: see RollCall.
  std::string keys_fault;               // See Store.
  std::optional<net::Address> address;  // See VoterLocator.
  std::optional<Site> site;
};
REDOUBT_RECORD(Hello, fleet, serial, version, able, format, slowest_sync, asks, majority_for, keys_fault, address, site)

struct Suspect {
  std::string group;
  Member member;
  std::string reason;
  UnixMillis at;
  std::optional<Timeout> timeout;  // If it was silent.

  const NodeId& key() const { return member.node; }
  bool operator==(const Suspect&) const = default;
};
REDOUBT_RECORD(Suspect, group, member, reason, at, timeout)

// Everything that the sender suspects now, or with a `base`, how that differs from the message of that sequence.
struct Suspects {
  std::uint64_t sequence = 0;  // Rises within the sender's run.
  Table<Suspect> nodes;
  std::optional<std::uint64_t> base;
  std::vector<NodeId> cleared;
  bool asks = false;  // For all of the receiver's, since a difference has gone missing.
};
REDOUBT_RECORD(Suspects, sequence, nodes, base, cleared, asks)

struct Prepare {
  Ballot ballot;
  Ballot known;              // The origin of a state that the proposer holds, and need not be sent.
  std::vector<Ballot> held;  // Those of states that may be the base of a delta in the answer, here and below.
};
REDOUBT_RECORD(Prepare, ballot, known, held)

struct Promise {
  Ballot ballot;
  Ballot accepted;
  bool blank = false;
  std::optional<Delta> value;  // Nothing if blank, or if the proposer knows it.
};
REDOUBT_RECORD(Promise, ballot, accepted, blank, value)

// Accepting also promises the proposer's next round, which can then skip its Prepare.
struct Accept {
  Ballot ballot;
  Delta value;
};
REDOUBT_RECORD(Accept, ballot, value)

struct Accepted {
  Ballot ballot;
};
REDOUBT_RECORD(Accepted, ballot)

struct Outbid {
  Ballot ballot;
  Ballot promised;
};
REDOUBT_RECORD(Outbid, ballot, promised)

// The acceptor lacks the base of an Accept's delta.
struct NeedWhole {
  Ballot ballot;
  std::vector<Ballot> held;
};
REDOUBT_RECORD(NeedWhole, ballot, held)

struct Chosen {
  Ballot origin;
  Serial serial;
};
REDOUBT_RECORD(Chosen, origin, serial)

struct CatchUp {
  std::vector<Ballot> held;
};
REDOUBT_RECORD(CatchUp, held)

struct Snapshot {
  Delta chosen;
};
REDOUBT_RECORD(Snapshot, chosen)

// Requests go to the best-ranked sentinel, so that rounds do not collide.
struct Forward {
  std::uint64_t id = 0;
  Request request;
};
REDOUBT_RECORD(Forward, id, request)

struct Forwarded {
  control::Outcome outcome;
  Serial serial;          // Of a state that shows the outcome.
  bool declined = false;  // The change has fields that this sentinel does not know, so its sender must make it.
};
REDOUBT_RECORD(Forwarded, outcome, serial, declined)

using PeerMessage = std::variant<Hello, Suspects, Prepare, Promise, Accept, Accepted, Outbid, NeedWhole, Chosen,
                                 CatchUp, Snapshot, Forward, Forwarded, KeyParcel, KeyReceipt>;

}  // namespace redoubt::sentinel
