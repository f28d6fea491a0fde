#include "common/topology/cluster_changes.h"

#include "common/topology/draft.h"

namespace redoubt::topology {

Verdict edit(Draft& draft, const CreateCluster& change) {
  TRY(check_name(change.name));
  if (draft.clusters.find(change.name) != nullptr) return conflict("a cluster named '{}' exists", change.name);
  SlotSet owned;
  for (const Shard& shard : change.shards) {
    Group* group = TRY(draft.edit_group(shard.group));
    if (!group->cluster.empty()) return conflict("group '{}' is in cluster '{}'", group->name, group->cluster);
    if (group->stock) return conflict("group '{}' is made of stock servers", group->name);
    group->cluster = change.name;
    if (owned.intersects(shard.slots)) return invalid("slots", "a slot has only one owner");
    owned = owned | shard.slots;
  }
  if (owned != SlotSet::all()) return invalid("slots", "every slot needs an owner");
  draft.clusters.put({.name = change.name, .shards = change.shards});
  draft.record({.kind = "cluster_created",
                .message = fmt::format("Cluster {} was created.", change.name),
                .cluster = change.name});
  return {};
}

Verdict edit(Draft& draft, const AbortMove& change) {
  const auto found = std::ranges::find(draft.moves, change.id, &MoveIntent::id);
  if (found == draft.moves.end()) return stale("move {} no longer stands", number(change.id));
  draft.record({.kind = "move_aborted",
                .severity = Severity::kWarning,
                .message = fmt::format("Move {} was aborted: {}.", number(change.id), change.reason),
                .cluster = found->cluster});
  draft.moves.erase(found);
  return {};
}

void abort_moves_of(Draft& draft, const std::string& group, const std::string& reason) {
  for (const MoveIntent& move : std::vector(draft.moves)) {
    if (move.source == group || move.target == group) edit(draft, AbortMove{move.id, reason}).take();
  }
}

Verdict start_switchover_job(Draft& draft, const JobId& id, const std::string& group) {
  if (draft.jobs.find(id) != nullptr) return conflict("job {} exists", id.text);
  draft.jobs.put(
      {.id = id, .kind = JobKind::kSwitchover, .state = JobState::kRunning, .group = group, .created_at = draft.now});
  return {};
}

void finish_job(Draft& draft, const JobId& id, const std::string& error) {
  Job* job = draft.jobs.edit(id);
  if (job == nullptr) return;
  job->state = error.empty() ? JobState::kSucceeded : JobState::kFailed;
  job->error = error;
  job->finished_at = draft.now;
}

}  // namespace redoubt::topology
