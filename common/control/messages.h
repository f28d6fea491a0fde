// Everything said on a control link. Sentinels dial nodes; clusterd dials sentinels and nodes.
// A request's `id` is the sender's choice, and comes back in the answer. Answers may come in any order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/control/node_status.h"
#include "common/topology/change.h"
#include "common/topology/map_change.h"

namespace redoubt::control {

// To a node, which answers at once with a NodeStatus, even while a command runs. clusterd probes with it too.
// To a sentinel, which answers with an Observation that lists no nodes.
struct Ping {
  std::uint64_t sequence = 0;
  bool brief = false;  // A Pong will do.
};
REDOUBT_RECORD(Ping, sequence, brief)

// Stands for the last NodeStatus on this link, with these two fields changed.
struct Pong {
  std::uint64_t ping = 0;
  topology::ReplOffset offset{};
};
REDOUBT_RECORD(Pong, ping, offset)

// A node that has `sentinels` to each of them, on a link that it dials: who it is, and where to reach it.
struct Announce {
  net::Address address;
  NodeStatus status;
};
REDOUBT_RECORD(Announce, address, status)

// Sentinel to node, whenever the node's part changes or its status shows it behind. The first one adopts the node.
// A node of a cluster is sent an OwnPart and a MapChange in its place, unless it is too old for those.
struct ViewUpdate {
  topology::NodeView view;
};
REDOUBT_RECORD(ViewUpdate, view)

// Node or clusterd to any one sentinel. If the answer is kUnavailable or the link closes, look at the state and ask
// another. The view or topology that shows the change is sent before the answer.
struct Propose {
  std::uint64_t id = 0;
  topology::Change change;
  std::optional<topology::Version> if_version;
  // The groups that the proposer read in that version. With these, a change to anything else does not make it stale.
  std::optional<std::vector<std::string>> reads;
  std::optional<std::string> actor;  // Who asked, for the history.
  SkippedFields skipped;             // A sentinel refuses a change that it has understood only in part.
};
REDOUBT_RECORD(Propose, id, change, if_version, reads, actor, skipped)

// The answer to Propose and WriteKey.
struct Outcome {
  std::uint64_t id = 0;
  std::optional<topology::Refusal> refusal;
  topology::Version version{};  // Of the topology, or of the key, once changed.
};
REDOUBT_RECORD(Outcome, id, refusal, version)

// clusterd to sentinel. From then on it is sent TopologyUpdate, Observation, LiveEvent and KeyChanged.
struct Watch {
  // The newest that the watcher knows. It only reads, so a later format is sent to it under this number.
  int format = topology::kFirstFormat;
  topology::ViewMark seen;          // The newest topology that it has seen, in any run.
  std::vector<net::Address> nodes;  // That one's managed nodes, for a forced recovery.
};
REDOUBT_RECORD(Watch, format, seen, nodes)

// For topology::patched(). The first on a link is the whole document; none comes before the quorum has formed.
struct TopologyUpdate {
  topology::Patch patch;
};
REDOUBT_RECORD(TopologyUpdate, patch)

struct ObservedSentinel {
  topology::SentinelId id;
  net::Address address;
  bool reachable = false;
  topology::Version version{};
  int format = topology::kFirstFormat;  // The newest that it knows, if it is reachable.
  Millis slowest_sync{};                // Of its recent syncs to disk.
  std::string keys_fault;               // Why it cannot vote on the store's other keys.
  std::optional<topology::Site> site;
};
REDOUBT_RECORD(ObservedSentinel, id, address, reachable, version, format, slowest_sync, keys_fault, site)

// Why a store that can be reached takes no changes, or none to some group.
struct StoreFault {
  enum class Kind { kRolledBack, kUnwritable, kOtherFleet };
  BOOST_DESCRIBE_NESTED_ENUM(Kind, kRolledBack, kUnwritable, kOtherFleet)

  Kind kind = Kind::kRolledBack;
  std::string reason;
  std::string group;  // Empty if it stops the whole fleet.

  bool operator==(const StoreFault&) const = default;
};
REDOUBT_RECORD(StoreFault, kind, reason, group)

struct ObservedNode {
  std::string group;
  topology::NodeId node;
  bool reachable = false;
  std::vector<topology::Suspicion> suspicions;  // Of every sentinel that has one.
  std::optional<NodeStatus> status;             // The latest, however old.
};
REDOUBT_RECORD(ObservedNode, group, node, reachable, suspicions, status)

// A node that has announced itself and is in no group.
struct ObservedSpare {
  net::Address address;
  bool reachable = false;
  NodeStatus status;  // The latest, however old.

  bool operator==(const ObservedSpare&) const = default;
};
REDOUBT_RECORD(ObservedSpare, address, reachable, status)

// One sentinel's sight of the fleet. Nodes whose health or role changed are sent at once, and all of them after
// Watch. Each second brings those with a move or a silence to report, and others in turn. Merge them by node id.
struct Observation {
  bool has_majority = false;
  std::vector<ObservedSentinel> sentinels;
  std::vector<ObservedNode> nodes;
  std::optional<StoreFault> fault;
  std::optional<std::vector<ObservedSpare>> spares;  // All of them, after Watch and whenever one has changed.
  std::vector<ObservedSentinel> standbys;            // Sentinels that answer and have no vote.
};
REDOUBT_RECORD(Observation, has_majority, sentinels, nodes, fault, spares, standbys)

// Something seen but not stored: "node_suspected" or "node_recovered" from a sentinel, "node_stuck" from a node.
struct LiveEvent {
  topology::Event event;
};
REDOUBT_RECORD(LiveEvent, event)

// A key of the store other than the topology.
struct Entry {
  std::string name;
  std::string value;
  topology::Version version{};  // 0 if there is no such key. Never repeats for a name.

  const std::string& key() const { return name; }
  bool operator==(const Entry&) const = default;
};
REDOUBT_RECORD(Entry, name, value, version)

constexpr std::size_t kLongestEntry = 512 * 1024;

// clusterd to sentinel: every key that starts with `prefix`, as of a moment after the request.
struct ReadKeys {
  std::uint64_t id = 0;
  std::string prefix;
};
REDOUBT_RECORD(ReadKeys, id, prefix)

struct Keys {
  std::uint64_t id = 0;
  std::optional<topology::Refusal> refusal;
  std::vector<Entry> entries;
};
REDOUBT_RECORD(Keys, id, refusal, entries)

// Refused as kStale unless the key is at `if_version`, where 0 means absent. With no value, deletes the key.
struct WriteKey {
  std::uint64_t id = 0;
  std::string name;
  std::optional<std::string> value;
  std::optional<topology::Version> if_version;
};
REDOUBT_RECORD(WriteKey, id, name, value, if_version)

// Sent for every key after Watch, ahead of the first TopologyUpdate, and then for each change.
struct KeyChanged {
  Entry entry;
};
REDOUBT_RECORD(KeyChanged, entry)

// clusterd to node: an ordinary command, run with full rights. The arguments may begin with SELECT and a database.
struct RunCommand {
  std::uint64_t id = 0;
  std::vector<std::string> arguments;
};
REDOUBT_RECORD(RunCommand, id, arguments)

// The reply to CLUSTER SEAL. A node of release 0.1.0 says OK, and holds writes only until any newer view comes.
constexpr std::string_view kSealedUntilGroupChanges = "SEALED";

struct CommandReply {
  std::uint64_t id = 0;
  std::string resp;  // RESP2 bytes, for resp::take_value().
};
REDOUBT_RECORD(CommandReply, id, resp)

using Message = std::variant<Ping, NodeStatus, ViewUpdate, Propose, Outcome, Watch, TopologyUpdate, Observation,
                             LiveEvent, ReadKeys, Keys, WriteKey, KeyChanged, RunCommand, CommandReply, Pong,
                             topology::OwnPart, topology::MapChange, Announce>;

// One line of JSON, without the line feed.
std::string encode(const Message& message);
Result<Message> decode(std::string_view text);

}  // namespace redoubt::control
