// Changes to groups, their members and their primaries. Each carries its own preconditions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/topology/event.h"
#include "common/topology/group.h"
#include "common/topology/refusal.h"

namespace redoubt::topology {

struct Draft;

// The first node is the primary. The proposer has probed each for its ids, and for data that would be overwritten.
struct CreateGroup {
  std::string name;
  std::vector<Node> nodes;
  GroupSettings settings;
  std::optional<OutsideSource> source;
  std::optional<Login> stock;
  NodeSettings node_settings;
  std::optional<BackupPolicy> backup;
};
REDOUBT_RECORD(CreateGroup, name, nodes, settings, source, stock, node_settings, backup)

struct DeleteGroup {
  std::string group;
  std::optional<bool> force;  // Even if fences of its source have yet to be lifted.
};
REDOUBT_RECORD(DeleteGroup, group, force)

struct AddNode {
  std::string group;
  Node node;
};
REDOUBT_RECORD(AddNode, group, node)

// Never the primary. The node leaves the in-sync set too.
struct RemoveNode {
  std::string group;
  NodeId node;
  bool force = false;  // Even if it may be the last holder of the data, which the sentinel that receives this checks.
};
REDOUBT_RECORD(RemoveNode, group, node, force)

struct ConfigureNode {
  std::string group;
  NodeId node;
  std::optional<int> priority;
  std::optional<bool> maintenance;
};
REDOUBT_RECORD(ConfigureNode, group, node, priority, maintenance)

// From a sentinel: the node recorded as `was` is in a new run, or another directory has taken its place.
// The in-sync set and the primary keep the old run.
struct RecordRun {
  std::string group;
  Member was;
  Member now;
  std::optional<net::Address> announced;
};
REDOUBT_RECORD(RecordRun, group, was, now, announced)

// From the primary. Both raise the revision, even the drop of an absent node.
struct AddInSync {
  std::string group;
  Epoch epoch{};
  Revision revision{};
  Member member;
};
REDOUBT_RECORD(AddInSync, group, epoch, revision, member)

struct DropInSync {
  std::string group;
  Epoch epoch{};
  Revision revision{};
  NodeId node;
  std::optional<std::string> reason;

  bool operator==(const DropInSync&) const = default;
};
REDOUBT_RECORD(DropInSync, group, epoch, revision, node, reason)

// From a sentinel: an `async` replica has long missed its primary's stream, or has caught up again.
struct RecordTouch {
  std::string group;
  Epoch epoch{};
  NodeId node;
  bool out_of_touch = false;
};
REDOUBT_RECORD(RecordTouch, group, epoch, node, out_of_touch)

// Starts the epoch after `epoch`, and removes the group's intents.
struct Promote {
  enum class Basis {
    kFailover,  // In `sync` the candidate must be in the in-sync set.
    kRecovery,  // No recorded run is left. Conditional on `revision`; resets the set to the candidate.
    kForced,    // By an operator, who accepts the loss. Resets the set to the candidate.
  };
  BOOST_DESCRIBE_NESTED_ENUM(Basis, kFailover, kRecovery, kForced)

  std::string group;
  Epoch epoch{};
  Member candidate;  // In its present run, as Node::member() gives it.
  Basis basis = Basis::kFailover;
  Revision revision{};
  std::vector<NodeId> suspected;  // These leave the set, with the old primary.
  Explanation explanation;
};
REDOUBT_RECORD(Promote, group, epoch, candidate, basis, revision, suspected, explanation)

// From a node whose data is from a history that the topology has lost: see Group::has_forked_from().
struct ReportFork {
  std::string group;
  NodeId node;
};
REDOUBT_RECORD(ReportFork, group, node)

// An operator knows of the group's possible losses, up to the one that began `epoch`.
struct AcknowledgeLoss {
  std::string group;
  Epoch epoch{};
};
REDOUBT_RECORD(AcknowledgeLoss, group, epoch)

// Records a failover that could not happen, unless the group's latest such event says the same.
struct ReportBlocked {
  std::string group;
  Epoch epoch{};
  std::string reason;
  Explanation explanation;
};
REDOUBT_RECORD(ReportBlocked, group, epoch, reason, explanation)

// Completes the explanation of the failover that began `epoch`.
struct ReportSteps {
  std::string group;
  Epoch epoch{};
  std::vector<Step> steps;
};
REDOUBT_RECORD(ReportSteps, group, epoch, steps)

// With no `to`, the sentinel that receives this picks the best replica. With a `job`, a job of that id is recorded,
// and it ends when the intent does.
struct BeginSwitchover {
  std::string group;
  NodeId to;
  JobId job;
  Millis timeout{5000};
  std::optional<std::string> cause;  // From a sentinel, for a primary that cannot serve. It then counts as a failover.
  std::optional<Epoch> epoch;        // That of the primary that the cause is true of.
};
REDOUBT_RECORD(BeginSwitchover, group, to, job, timeout, cause, epoch)

// From the primary, once the target has confirmed its last marker. The old primary leaves the in-sync set.
struct CompleteSwitchover {
  std::string group;
  IntentId id{};
};
REDOUBT_RECORD(CompleteSwitchover, group, id)

struct AbortSwitchover {
  std::string group;
  IntentId id{};
  std::string reason;
};
REDOUBT_RECORD(AbortSwitchover, group, id, reason)

Verdict edit(Draft& draft, const CreateGroup& change);
Verdict edit(Draft& draft, const DeleteGroup& change);
Verdict edit(Draft& draft, const ConfigureGroup& change);
Verdict edit(Draft& draft, const AddNode& change);
Verdict edit(Draft& draft, const RemoveNode& change);
Verdict edit(Draft& draft, const ConfigureNode& change);
Verdict edit(Draft& draft, const RecordRun& change);
Verdict edit(Draft& draft, const AddInSync& change);
Verdict edit(Draft& draft, const DropInSync& change);
Verdict edit(Draft& draft, const RecordTouch& change);
Verdict edit(Draft& draft, const Promote& change);
Verdict edit(Draft& draft, const ReportFork& change);
Verdict edit(Draft& draft, const AcknowledgeLoss& change);
Verdict edit(Draft& draft, const ReportBlocked& change);
Verdict edit(Draft& draft, const ReportSteps& change);
Verdict edit(Draft& draft, const BeginSwitchover& change);
Verdict edit(Draft& draft, const CompleteSwitchover& change);
Verdict edit(Draft& draft, const AbortSwitchover& change);

// Ends the group's epoch, and begins the one after `latest` under the same primary, which has given no leases.
void renew_epoch(Draft& draft, Group& group, Epoch latest);
// Removes the group's switchover intent, if it has one, and fails its job.
void abort_switchover(Draft& draft, Group& group, const std::string& reason);

}  // namespace redoubt::topology
