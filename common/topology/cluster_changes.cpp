#include "common/topology/cluster_changes.h"

#include <algorithm>
#include <map>
#include <span>

#include "common/topology/backup_changes.h"
#include "common/topology/job_lifecycle.h"
#include "common/topology/settings_changes.h"
#include "common/topology/source_changes.h"

namespace redoubt::topology {
namespace {

Result<Cluster*, Refusal> edit_cluster(Draft& draft, const std::string& name) {
  Cluster* cluster = draft.clusters.edit(name);
  if (cluster == nullptr) return not_found("there is no cluster named '{}'", name);
  return cluster;
}

Verdict enrol(Draft& draft, const std::string& name, const std::string& cluster) {
  Group* group = TRY(draft.edit_group(name));
  if (!group->cluster.empty()) return conflict("group '{}' is already in cluster '{}'", name, group->cluster);
  if (group->stock) return conflict("group '{}' is made of stock servers", name);
  if (group->source) return conflict("group '{}' is still copying an outside server", name);
  group->cluster = cluster;
  group->former_cluster.clear();
  group->former_source.reset();  // A lone server cannot take a cluster's data back.
  return {};
}

// Brings a job's moves in line with it: they pause with it, and share its bandwidth.
void update_moves(Draft& draft, const Job& job) {
  const auto count = static_cast<std::uint64_t>(std::ranges::count(draft.moves, job.id, &MoveIntent::job));
  for (MoveIntent& move : draft.moves) {
    if (move.job != job.id) continue;
    move.paused = job.state == JobState::kPaused;
    move.max_bytes_per_second = (job.max_bytes_per_second + count - 1) / count;
  }
}

void succeed_if_done(Draft& draft, Job& job) {
  if (!std::ranges::all_of(job.steps, &JobStep::done)) return;
  if (job.kind == JobKind::kDrain) {
    std::erase_if(draft.clusters.edit(job.cluster)->shards, [&](const Shard& each) { return each.group == job.group; });
    Group* group = draft.groups.edit(job.group);
    keep_cluster_settings(*group, *draft.clusters.find(job.cluster));
    group->backup.reset();
    group->former_cluster = std::exchange(group->cluster, "");
    draft.record({.kind = "shard_removed",
                  .message = fmt::format("Group {} left cluster {}.", job.group, job.cluster),
                  .group = job.group,
                  .cluster = job.cluster});
  }
  end_job(draft, job, JobState::kSucceeded, "");
  record_job(draft, job, "job_succeeded");
}

SlotSet slots_left(const Job& job) {
  SlotSet slots;
  for (const JobStep& step : job.steps) {
    if (!step.done) slots = std::move(slots) | step.slots;
  }
  return slots;
}

bool drains_group_of(const Job& drain, const Job& other) {
  const auto involved = [&](const JobStep& step) {
    return !step.done && (step.source == drain.group || step.target == drain.group);
  };
  return drain.kind == JobKind::kDrain && (other.group == drain.group || std::ranges::any_of(other.steps, involved));
}

// A rebalance is planned from every owner, so it shares a cluster with nothing.
bool collide(const Job& a, const Job& b) {
  if (b.is_backup_work()) return false;
  return a.kind == JobKind::kRebalance || b.kind == JobKind::kRebalance || drains_group_of(a, b) ||
         drains_group_of(b, a) || slots_left(a).intersects(slots_left(b));
}

Verdict check_steps(const Cluster& cluster, const Job& job) {
  std::map<std::string_view, const SlotSet*> owned;
  for (const Shard& shard : cluster.shards) owned.emplace(shard.group, &shard.slots);
  SlotSet planned;
  for (const JobStep& step : job.steps) {
    if (step.done || step.slots.empty() || step.source == step.target || step.slots.intersects(planned) ||
        step.target == job.group) {
      return invalid("steps", "each step must move slots of its own to another group that stays");
    }
    const auto source = owned.find(step.source);
    if (source == owned.end() || !source->second->contains(step.slots) || !owned.contains(step.target)) {
      return conflict("cluster '{}' changed while the job was being planned: try again", cluster.name);
    }
    planned = std::move(planned) | step.slots;
  }
  if (job.kind != JobKind::kDrain) return {};
  const Shard* drained = cluster.find_shard(job.group);
  if (drained == nullptr) return not_found("group '{}' is not in cluster '{}'", job.group, cluster.name);
  if (!planned.contains(drained->slots)) return conflict("the plan leaves slots in group '{}'", job.group);
  return {};
}

// The steps that `change` names, if they can begin together now.
Result<std::vector<const JobStep*>, Refusal> steps_to_begin(const Draft& draft, const Job& job,
                                                            const BeginMove& change) {
  std::vector<std::size_t> places = change.later_steps.value_or(std::vector<std::size_t>());
  places.insert(places.begin(), change.step);
  if (places.size() > (job.batch_bytes ? kMaxBatchMoves : 1)) return invalid("later_steps", "the batch is too large");
  if (std::ranges::adjacent_find(places, std::greater_equal<>()) != places.end()) {
    return invalid("later_steps", "the steps of a batch must be in rising order");
  }
  const Refusal busy = conflict("another move must end first");
  if (count_batches(draft.moves, job.id) >= job.max_parallel_moves) return busy;
  std::vector<const JobStep*> steps;
  for (const std::size_t place : places) {
    if (place >= job.steps.size() || job.steps[place].done) return stale("that step is not left to do");
    const JobStep& step = job.steps[place];
    if (move_from(draft.moves, step.source) != nullptr || move_to(draft.moves, step.target) != nullptr) return busy;
    const bool shares_target = std::ranges::count(steps, step.target, &JobStep::target) > 0;
    if (shares_target && !takes_several_moves(*draft.clusters.find(job.cluster), step.target)) return busy;
    steps.push_back(&step);
  }
  return steps;
}

Result<MoveIntent, Refusal> take_move(Draft& draft, MoveId id) {
  const auto found = std::ranges::find(draft.moves, id, &MoveIntent::id);
  if (found == draft.moves.end()) return stale("move {} no longer stands", number(id));
  MoveIntent move = std::move(*found);
  draft.moves.erase(found);
  return move;
}

}  // namespace

Verdict edit(Draft& draft, const CreateCluster& change) {
  TRY(check_name(change.name));
  if (draft.clusters.find(change.name) != nullptr) return conflict("a cluster named '{}' exists", change.name);
  SlotSet owned;
  bool spread = true;
  for (const Shard& shard : change.shards) {
    TRY(enrol(draft, shard.group, change.name));
    if (owned.intersects(shard.slots)) return invalid("slots", "a slot can have only one owner");
    owned = owned | shard.slots;
    spread = spread && shard.slots != SlotSet::all();
  }
  if (owned != SlotSet::all()) return invalid("slots", "every slot needs an owner");
  draft.clusters.put({.name = change.name, .spread = spread, .shards = change.shards});
  share_backup(draft, *draft.clusters.find(change.name));
  draft.record({.kind = "cluster_created",
                .message = fmt::format("Cluster {} was created.", change.name),
                .cluster = change.name});
  return {};
}

Verdict edit(Draft& draft, const DeleteCluster& change) {
  const Cluster* cluster = TRY(edit_cluster(draft, change.name));
  for (const Job& job : draft.jobs) {
    if (job.cluster == change.name && !job.finished()) return conflict("job {} is in the way", job.id.text);
  }
  if (cluster->spread && !change.force) {
    return conflict("the slots of cluster '{}' have spread; with force, each group keeps its own keys and serves alone",
                    change.name);
  }
  for (const Group& seen : Table<Group>(draft.groups)) {
    if (seen.cluster != change.name && seen.former_cluster != change.name) continue;
    Group* group = draft.groups.edit(seen.name);
    TRY(check_not_in_transfer(*group));
    if (group->source) group->source->is_shard = false;
    group->former_source.reset();
    keep_cluster_settings(*group, *cluster);
    group->cluster.clear();
    group->former_cluster.clear();
  }
  draft.clusters.erase(change.name);
  draft.record({.kind = "cluster_deleted",
                .message = fmt::format("Cluster {} was dissolved.", change.name),
                .cluster = change.name});
  return {};
}

Verdict edit(Draft& draft, const AddShard& change) {
  Cluster* cluster = TRY(edit_cluster(draft, change.cluster));
  TRY(enrol(draft, change.group, change.cluster));
  take_cluster_settings(*draft.groups.edit(change.group), *cluster);
  const std::optional<BackupPolicy> backup = backup_of(draft, *cluster);
  draft.groups.edit(change.group)->backup = backup;
  cluster->shards.push_back({.group = change.group});
  draft.record({.kind = "shard_added",
                .message = fmt::format("Group {} joined cluster {}.", change.group, change.cluster),
                .group = change.group,
                .cluster = change.cluster});
  return {};
}

Verdict edit(Draft& draft, const StartJob& change) {
  const Job& asked = change.job;
  const Cluster* cluster = TRY(edit_cluster(draft, asked.cluster));
  if (asked.id.empty() || asked.kind == JobKind::kSwitchover || asked.is_placement() || asked.placement ||
      asked.is_backup_work() || asked.max_parallel_moves == 0) {
    return invalid("job", "a job needs an id, a kind that moves slots, and room for one move");
  }
  if (asked.batch_bytes) TRY(draft.check_upgraded());
  if (source_of(draft, *cluster) != nullptr) {
    return conflict("the slots of cluster '{}' lie as its source's do, until the cut-over", cluster->name);
  }
  if (draft.jobs.find(asked.id) != nullptr) return conflict("job {} exists", asked.id.text);
  for (const Job& other : draft.jobs) {
    if (other.cluster == asked.cluster && !other.finished() && collide(asked, other)) {
      return conflict("job {} is in the way: wait for it, or cancel it", other.id.text);
    }
  }
  TRY(check_steps(*cluster, asked));
  draft.jobs.put(asked);
  Job& job = *draft.jobs.edit(asked.id);
  job.state = JobState::kPending;
  job.created_at = draft.now;
  record_job(draft, job, "job_started");
  succeed_if_done(draft, job);
  return {};
}

Verdict edit(Draft& draft, const SteerJob& change) {
  Job& job = *TRY(edit_open_job(draft, change.id));
  if (change.order == SteerJob::Order::kCancel) {
    if (job.placement) TRY(cancel_placement(draft, job));
    end_job(draft, job, JobState::kCancelled, "");
    record_job(draft, job, "job_cancelled");
    return {};
  }
  if (job.is_backup_work()) return conflict("job {} cannot pause: it can only be cancelled", job.id.text);
  const bool pause = change.order == SteerJob::Order::kPause;
  if (pause == (job.state == JobState::kPaused)) return {};
  job.state = pause ? JobState::kPaused : JobState::kRunning;
  update_moves(draft, job);
  record_job(draft, job, pause ? EventKind("job_paused") : EventKind("job_resumed"));
  return {};
}

Verdict edit(Draft& draft, const LimitJob& change) {
  Job& job = *TRY(edit_open_job(draft, change.id));
  if (job.placement || job.is_backup_work())
    return conflict("job {} moves no slots, so it has no bandwidth limit", job.id.text);
  job.max_bytes_per_second = change.max_bytes_per_second;
  update_moves(draft, job);
  return {};
}

Verdict edit(Draft& draft, const BeginMove& change) {
  Job& job = *TRY(edit_open_job(draft, change.job));
  if (job.state == JobState::kPaused) return conflict("job {} is paused", job.id.text);
  const std::vector<const JobStep*> steps = TRY(steps_to_begin(draft, job, change));
  std::optional<MoveId> batch;
  if (steps.size() > 1) batch = successor(draft.last_intent);
  for (const JobStep* step : steps) {
    draft.moves.push_back({draft.new_intent(), job.id, job.cluster, step->slots, step->source, step->target});
    draft.moves.back().batch = batch;
  }
  job.state = JobState::kRunning;
  update_moves(draft, job);
  return {};
}

Verdict edit(Draft& draft, const CommitMove& change) {
  const MoveIntent move = TRY(take_move(draft, change.id));
  Cluster& cluster = *draft.clusters.edit(move.cluster);
  for (Shard& shard : cluster.shards) {
    if (shard.group == move.source) shard.slots = shard.slots - move.slots;
    if (shard.group == move.target) shard.slots = shard.slots | move.slots;
  }
  ++cluster.epoch;
  cluster.spread = true;
  Group& target = *draft.groups.edit(move.target);
  for (Node& node : target.nodes) {
    if (target.is_sync() || node.id == target.primary.node) continue;
    // The moves of a batch commit in any order.
    node.must_reach = std::max(node.must_reach.value_or(Position()), change.position);
  }
  draft.record({.kind = "slots_moved",
                .message = fmt::format("{} of the slots moved from group {} to group {}.", move.slots.size(),
                                       move.source, move.target),
                .group = move.target,
                .cluster = move.cluster,
                .job = move.job});
  Job& job = *draft.jobs.edit(move.job);
  std::ranges::find(job.steps, move.slots, &JobStep::slots)->done = true;
  job.failed_attempts = 0;
  job.error.clear();
  update_moves(draft, job);
  succeed_if_done(draft, job);
  return {};
}

Verdict edit(Draft& draft, const AbortMove& change) {
  const MoveIntent move = TRY(take_move(draft, change.id));
  draft.record({.kind = "move_aborted",
                .severity = Severity::kWarning,
                .message = fmt::format("The move of slots from group {} to group {} was aborted: {}.", move.source,
                                       move.target, change.reason),
                .cluster = move.cluster,
                .job = move.job});
  Job& job = *draft.jobs.edit(move.job);
  job.error = change.reason;
  update_moves(draft, job);
  // One fault can abort a whole batch, which is one attempt.
  if (std::ranges::count(draft.moves, move.batch_id(), &MoveIntent::batch_id) == 0) ++job.failed_attempts;
  if (job.failed_attempts >= kMaxFailedAttempts || change.fail_job) {
    end_job(draft, job, JobState::kFailed, change.reason);
    record_job(draft, job, "job_failed", Severity::kWarning);
  }
  return {};
}

void abort_moves_of(Draft& draft, const std::string& group, const std::string& reason) {
  for (const auto find : {move_from, move_to}) {
    while (const MoveIntent* move = find(draft.moves, group)) edit(draft, AbortMove{move->id, reason}).take();
  }
}

Verdict start_switchover_job(Draft& draft, const JobId& id, const std::string& group) {
  if (draft.jobs.find(id) != nullptr) return conflict("job {} exists", id.text);
  draft.jobs.put(
      {.id = id, .kind = JobKind::kSwitchover, .state = JobState::kRunning, .group = group, .created_at = draft.now});
  return {};
}

void finish_job(Draft& draft, const JobId& id, const std::string& error) {
  if (Job* job = draft.jobs.edit(id)) {
    for (PlacementStep& step : job->placement ? std::span(*job->placement) : std::span<PlacementStep>()) {
      if (step.state != PlacementStep::State::kRunning) continue;
      step.state = PlacementStep::State::kFailed;
      step.error = error;
    }
    end_job(draft, *job, error.empty() ? JobState::kSucceeded : JobState::kFailed, error);
  }
}

}  // namespace redoubt::topology
