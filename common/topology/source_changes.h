// Changes to what a group or cluster follows. Each names either a `group` outside any cluster, or a `cluster`.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/slot_set.h"
#include "common/topology/refusal.h"
#include "common/topology/topology.h"

namespace redoubt::topology {

struct Draft;

// Where the part of a source is that one group copies.
struct SourceShard {
  std::string group;
  net::Address primary;
  std::vector<net::Address> peers;
  SlotSet slots;

  bool operator==(const SourceShard&) const = default;
};
REDOUBT_RECORD(SourceShard, group, primary, peers, slots)

// From an operator. With no source, this is a cut-over that leaves the source as it is.
struct SetSource {
  std::string group;
  std::optional<OutsideSource> source;
  std::string cluster;
  std::vector<SourceShard> shards;  // For a cluster: see TrackSource.
  std::string may_lose;
  std::string replaces;  // The stock group whose name it takes.
};
REDOUBT_RECORD(SetSource, group, source, cluster, shards, may_lose, replaces)

// The source has failed over, or its slots have moved. A cluster's group that is not listed follows nothing, and slots
// that are not listed keep their owner.
struct TrackSource {
  std::string group;
  std::string cluster;
  std::vector<SourceShard> shards;
  GroupId source_group;
};
REDOUBT_RECORD(TrackSource, group, cluster, shards, source_group)

// What a cluster daemon has seen or done. `group` may be in a cluster.
struct NoteSource {
  std::string group;
  std::optional<std::string> outage;  // Empty once it is over.
  std::optional<Mirrored> mirrored;
  std::vector<Fence> lifted;
  std::optional<std::vector<Fence>> unsaved;
};
REDOUBT_RECORD(NoteSource, group, outage, mirrored, lifted, unsaved)

// With no state, the former source is forgotten. `group` may be in a cluster.
struct NoteFormerSource {
  std::string group;
  std::optional<FormerSource::State> state;
  net::Address follows;
  std::int64_t stream_errors = 0;
  std::optional<std::string> run;
};
REDOUBT_RECORD(NoteFormerSource, group, state, follows, stream_errors, run)

struct GroupFences {
  std::string group;
  std::vector<Fence> fences;
};
REDOUBT_RECORD(GroupFences, group, fences)

// One step of a cut-over or a hand-back. Every step but the first names the transfer that must still stand.
struct StepTransfer {
  enum class Step { kBeginCutover, kBeginHandback, kRenew, kComplete, kAbort };
  BOOST_DESCRIBE_NESTED_ENUM(Step, kBeginCutover, kBeginHandback, kRenew, kComplete, kAbort)

  std::string group;
  std::string cluster;
  Step step = Step::kAbort;
  std::string token;
  std::vector<GroupFences> fences;  // Those that a cut-over is going to raise, or that a completed hand-back lifts.
  std::string replaces;             // The stock group whose name a completed cut-over takes.
  std::string reason;               // For kAbort.
};
REDOUBT_RECORD(StepTransfer, group, cluster, step, token, fences, replaces, reason)

// From the group's primary, for the fleet whose standby is about to take over.
struct BeginHold {
  std::string group;
  Epoch epoch{};
  std::string token;
  OutsideSource standby;
};
REDOUBT_RECORD(BeginHold, group, epoch, token, standby)

struct EndHold {
  std::string group;
  std::string token;
  bool follows = false;  // The standby has taken over. Otherwise the group takes writes again.
};
REDOUBT_RECORD(EndHold, group, token, follows)

using SourceChanges =
    std::variant<SetSource, TrackSource, NoteSource, NoteFormerSource, StepTransfer, BeginHold, EndHold>;

Verdict edit(Draft& draft, const SetSource& change);
Verdict edit(Draft& draft, const TrackSource& change);
Verdict edit(Draft& draft, const NoteSource& change);
Verdict edit(Draft& draft, const NoteFormerSource& change);
Verdict edit(Draft& draft, const StepTransfer& change);
Verdict edit(Draft& draft, const BeginHold& change);
Verdict edit(Draft& draft, const EndHold& change);

// The group that is named, or those of the cluster.
Result<std::vector<std::string>, Refusal> groups_named(const Topology& topology, const std::string& group,
                                                       const std::string& cluster);
// That of any of its groups, which differ only in where they point. Null if it follows nothing.
const OutsideSource* source_of(const Topology& topology, const Cluster& cluster);
// `model` for another shard, without what belongs to the model's own.
OutsideSource source_like(const OutsideSource& model);
// Refuses while this fleet's cluster daemon has the source in hand.
Verdict check_not_in_transfer(const Group& group);
// Refuses while the group has the only record of a fence that is to be lifted.
Verdict check_no_fences(const Group& group);
// A group that took writes until now.
Verdict stop_writes(Draft& draft, Group& group);
// `heir` has just left its source, which is that stock group.
Verdict replace_stock_group(Draft& draft, const std::string& heir, const std::string& replaced);
// For an event about a group or a cluster.
std::string title_of(const std::string& group, const std::string& cluster);

}  // namespace redoubt::topology
