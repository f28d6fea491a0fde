// Following a source. The steps by which writes change sides are in transfer_changes.cpp.
#include "common/topology/source_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/topology/draft.h"
#include "common/topology/group_changes.h"

namespace redoubt::topology {
namespace {

const SourceShard* shard_for(const std::vector<SourceShard>& shards, const std::string& group) {
  const auto found = std::ranges::find(shards, group, &SourceShard::group);
  return found == shards.end() ? nullptr : &*found;
}

Verdict take_slots(Draft& draft, const std::string& name, const std::vector<SourceShard>& shards) {
  SlotSet listed;
  for (const SourceShard& shard : shards) {
    if (draft.clusters.find(name)->find_shard(shard.group) == nullptr)
      return stale("the cluster's groups have changed");
    if (listed.intersects(shard.slots)) return invalid("slots", "a slot can have only one owner");
    listed = std::move(listed) | shard.slots;
  }
  std::vector<Shard> next = draft.clusters.find(name)->shards;
  for (Shard& own : next) {
    const SourceShard* shard = shard_for(shards, own.group);
    own.slots = (own.slots - listed) | (shard != nullptr ? shard->slots : SlotSet());
    if (shard == nullptr && !own.slots.empty()) return invalid("slots", "group '{}' would follow nothing", own.group);
  }
  if (next == draft.clusters.find(name)->shards) return {};
  Cluster& cluster = *draft.clusters.edit(name);
  cluster.shards = std::move(next);
  cluster.spread |= std::ranges::count(cluster.shards, SlotSet::all(), &Shard::slots) == 0;
  ++cluster.epoch;
  return {};
}

std::optional<std::string> addresses_of(const Topology& topology, const std::vector<std::string>& groups) {
  std::vector<std::string> addresses;
  for (const std::string& name : groups) {
    if (const auto& source = topology.groups.find(name)->source) addresses.push_back(to_string(source->address));
  }
  if (addresses.empty()) return std::nullopt;
  return addresses.size() == 1 ? addresses[0]
                               : fmt::format("{} shards, of which one is {}", addresses.size(), addresses[0]);
}

Verdict leave_source(Draft& draft, const std::string& name) {
  Group& group = *draft.groups.edit(name);
  if (!group.source) return {};
  if (group.source->is_in(Transfer::Stage::kHandingBack)) return check_not_in_transfer(group);
  const OutsideSource left = *std::exchange(group.source, std::nullopt);
  if (left.is_in(Transfer::Stage::kHeld)) group.ended_hold = left.transfer->token;
  if (!draft.is_upgraded()) return {};
  group.former_source = FormerSource{.source = left, .state = FormerSource::State::kUnfenced};
  group.former_source->source.transfer.reset();
  return {};
}

// Those of the groups that get no shard, and so lose their source.
std::vector<Fence> orphaned_fences(const Topology& topology, const std::vector<std::string>& groups,
                                   const std::vector<SourceShard>& shards) {
  std::vector<Fence> orphans;
  for (const std::string& name : groups) {
    const std::optional<OutsideSource>& source = topology.groups.find(name)->source;
    if (source && shard_for(shards, name) == nullptr) std::ranges::copy(source->fences, std::back_inserter(orphans));
  }
  return orphans;
}

Verdict inherit_fences(Draft& draft, const std::vector<SourceShard>& shards, const std::vector<Fence>& orphans) {
  if (shards.empty()) return invalid("shards", "a source needs a shard");
  std::optional<OutsideSource>& heir = TRY(draft.edit_group(shards.front().group))->source;
  if (!heir) return invalid("shards", "that is not one of its groups");
  std::ranges::copy(orphans, std::back_inserter(heir->fences));
  return {};
}

Verdict take_source(Draft& draft, const std::string& name, const SetSource& change) {
  Group& group = *draft.groups.edit(name);
  TRY(check_not_in_transfer(group));
  group.former_source.reset();
  const SourceShard* shard = shard_for(change.shards, name);
  if (!change.cluster.empty() && shard == nullptr) {
    group.source.reset();
    return {};
  }
  OutsideSource next = *change.source;
  if (shard != nullptr) {
    next.address = shard->primary;
    next.peers = shard->peers;
  }
  next.given = draft.version;
  if (group.source) {
    next.mirrored = group.source->mirrored;
    next.fences = group.source->fences;
    next.outage = group.source->outage;
  } else {
    TRY(stop_writes(draft, group));
  }
  group.source = std::move(next);
  return {};
}

}  // namespace

Result<std::vector<std::string>, Refusal> groups_named(const Topology& topology, const std::string& group,
                                                       const std::string& cluster) {
  if (cluster.empty()) {
    const Group* found = topology.groups.find(group);
    if (found == nullptr) return not_found("there is no group named '{}'", group);
    if (found->stock) return conflict("group '{}' is made of stock servers", group);
    if (found->cluster.empty()) return std::vector{group};
    return conflict("group '{}' is in cluster '{}', which follows a source or leaves it as a whole", group,
                    found->cluster);
  }
  const Cluster* found = topology.clusters.find(cluster);
  if (found == nullptr) return not_found("there is no cluster named '{}'", cluster);
  std::vector<std::string> groups;
  for (const Shard& shard : found->shards) groups.push_back(shard.group);
  return groups;
}

const OutsideSource* source_of(const Topology& topology, const Cluster& cluster) {
  for (const Shard& shard : cluster.shards) {
    const Group* group = topology.groups.find(shard.group);
    if (group != nullptr && group->source) return &*group->source;
  }
  return nullptr;
}

OutsideSource source_like(const OutsideSource& model) {
  OutsideSource source = model;
  source.transfer.reset();
  source.fences.clear();
  source.outage.clear();
  return source;
}

Verdict check_not_in_transfer(const Group& group) {
  if (!group.source || !group.source->transfer || group.source->is_in(Transfer::Stage::kHeld)) return {};
  return conflict("a {} of group '{}' is under way",
                  group.source->is_in(Transfer::Stage::kCuttingOver) ? "cut-over" : "hand-back", group.name);
}

Verdict check_no_fences(const Group& group) {
  if (!group.source) return {};
  // One that was missed by a cut-over which was then called off has never been raised.
  const auto raised = std::ranges::find(group.source->fences, false, &Fence::missed);
  if (raised == group.source->fences.end()) return {};
  return conflict(
      "{} may still be fenced for group '{}', and would stay so: let its fence be lifted first, or use force",
      to_string(raised->address), group.name);
}

Verdict stop_writes(Draft& draft, Group& group) {
  TRY(draft.check_upgraded());
  for (const Job& job : draft.jobs) {
    if (group.cluster.empty() || job.cluster != group.cluster || job.finished()) continue;
    return conflict("job {} moves slots of cluster '{}': wait for it, or cancel it", job.id.text, group.cluster);
  }
  abort_switchover(draft, group, "the group has stopped taking writes");
  // The primary starts its term afresh, so nothing that it asked for earlier may take effect.
  group.revision = successor(group.revision);
  return {};
}

std::string title_of(const std::string& group, const std::string& cluster) {
  return cluster.empty() ? "Group " + group : "Cluster " + cluster;
}

Verdict edit(Draft& draft, const SetSource& change) {
  const std::vector<std::string> groups = TRY(groups_named(draft, change.group, change.cluster));
  const std::optional<std::string> before = addresses_of(draft, groups);
  const std::string title = title_of(change.group, change.cluster);
  if (!before && !change.source) return conflict("{} has no outside source", title);
  const std::vector<Fence> orphans = orphaned_fences(draft, groups, change.shards);
  for (const std::string& name : groups)
    TRY(change.source ? take_source(draft, name, change) : leave_source(draft, name));
  if (change.source && !change.cluster.empty()) {
    TRY(take_slots(draft, change.cluster, change.shards));
    TRY(inherit_fences(draft, change.shards, orphans));
  }
  const std::optional<std::string> after = addresses_of(draft, groups);
  const std::string loss = change.may_lose.empty() ? "" : fmt::format(" It may lack {}.", change.may_lose);
  draft.record({.kind = after ? EventKind("source_set") : EventKind("cut_over"),
                .severity = after ? Severity::kInfo : Severity::kWarning,
                .message = after ? fmt::format("{} now copies {}.", title, *after)
                                 : fmt::format("{} takes writes, and has left its source unfenced.{}", title, loss),
                .group = change.group,
                .cluster = change.cluster,
                .changes = Alterations{{"source", before, after}}});
  return change.replaces.empty() ? Verdict() : replace_stock_group(draft, change.group, change.replaces);
}

Verdict edit(Draft& draft, const TrackSource& change) {
  TRY(draft.check_upgraded());
  const std::vector<std::string> groups = TRY(groups_named(draft, change.group, change.cluster));
  std::optional<OutsideSource> model;
  for (const std::string& name : groups) {
    const std::optional<OutsideSource>& source = draft.groups.find(name)->source;
    if (source && source->transfer) return stale("a cut-over is under way");
    if (source && !model) model = source_like(*source);
  }
  if (!model || change.shards.empty()) return stale("it follows no source");
  const std::vector<Fence> orphans = orphaned_fences(draft, groups, change.shards);
  for (const std::string& name : groups) {
    Group& group = *draft.groups.edit(name);
    const SourceShard* shard = shard_for(change.shards, name);
    const std::optional<std::string> before = addresses_of(draft, {name});
    if (shard == nullptr) {
      group.source.reset();
    } else {
      if (!group.source) TRY(stop_writes(draft, group));
      if (!group.source) group.source = model;
      group.source->address = shard->primary;
      group.source->peers = shard->peers;
      group.source->group = change.source_group;
    }
    const std::optional<std::string> after = addresses_of(draft, {name});
    if (before == after) continue;
    draft.record({.kind = "source_moved",
                  .message = after ? fmt::format("The source of group {} is now at {}.", name, *after)
                                   : fmt::format("The shard that group {} copied has left the source.", name),
                  .group = name,
                  .cluster = group.cluster,
                  .changes = Alterations{{"source", before, after}}});
  }
  if (!change.cluster.empty()) TRY(take_slots(draft, change.cluster, change.shards));
  return inherit_fences(draft, change.shards, orphans);
}

Verdict edit(Draft& draft, const NoteSource& change) {
  TRY(draft.check_upgraded());
  Group* group = TRY(draft.edit_group(change.group));
  if (!group->source) return stale("group '{}' follows no source", group->name);
  OutsideSource& source = *group->source;
  if (change.mirrored) source.mirrored = *change.mirrored;
  // A cut-over that has begun since counts on those records.
  if (!source.transfer) {
    std::erase_if(source.fences, [&](const Fence& each) { return std::ranges::count(change.lifted, each) > 0; });
    for (Fence& each : source.fences) each.unsaved |= change.unsaved && std::ranges::count(*change.unsaved, each) > 0;
  }
  if (!change.outage || change.outage->empty() == source.outage.empty()) return {};
  source.outage = *change.outage;
  const bool is_over = source.outage.empty();
  const std::string address = to_string(source.address);
  draft.record({.kind = is_over ? EventKind("source_restored") : EventKind("source_lost"),
                .severity = is_over ? Severity::kInfo : Severity::kWarning,
                .message = is_over ? fmt::format("Group {} follows its source {} again.", group->name, address)
                                   : fmt::format("Group {} is not following its source {}: {}.", group->name, address,
                                                 source.outage),
                .group = group->name,
                .cluster = group->cluster});
  return {};
}

Verdict edit(Draft& draft, const NoteFormerSource& change) {
  Group* group = TRY(draft.edit_group(change.group));
  if (!group->former_source) return conflict("group '{}' has no former source", group->name);
  if (!change.state) {
    group->former_source.reset();
    return {};
  }
  group->former_source->state = *change.state;
  group->former_source->follows = change.follows;
  group->former_source->stream_errors = change.stream_errors;
  group->former_source->run = change.run.value_or("");
  return {};
}

}  // namespace redoubt::topology
