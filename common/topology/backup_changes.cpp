#include "common/topology/backup_changes.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/topology/job_lifecycle.h"

namespace redoubt::topology {
namespace {

std::string whole_named(const std::string& group, const std::string& cluster) {
  return cluster.empty() ? "group " + group : "cluster " + cluster;
}

// Those that are backed up or restored together.
Result<std::vector<std::string>, Refusal> groups_of_whole(const Draft& draft, const std::string& group,
                                                          const std::string& cluster) {
  TRY(draft.check_upgraded());
  if (!cluster.empty()) {
    const Cluster* found = draft.clusters.find(cluster);
    if (found == nullptr) return not_found("there is no cluster named '{}'", cluster);
    std::vector<std::string> names;
    for (const Shard& shard : found->shards) names.push_back(shard.group);
    return names;
  }
  const Group* found = draft.groups.find(group);
  if (found == nullptr) return not_found("there is no group named '{}'", group);
  if (found->stock) return conflict("group '{}' is made of stock servers: use `redoubt backup DIRECTORY`", group);
  if (!found->cluster.empty()) return conflict("group '{}' is part of cluster '{}': name that", group, found->cluster);
  if (!found->former_cluster.empty()) return conflict("group '{}' was drained, and holds no slots", group);
  return std::vector{group};
}

Alterations policy_changes(const std::optional<BackupPolicy>& before, const std::optional<BackupPolicy>& after) {
  Alterations changes;
  const auto note = [&](std::string_view field, auto spell) {
    const auto text = [&](const std::optional<BackupPolicy>& policy) {
      return policy ? std::optional(fmt::to_string(spell(*policy))) : std::nullopt;
    };
    note_change(changes, field, text(before), text(after));
  };
  note("backup.every_ms", [](const BackupPolicy& policy) { return policy.every.count(); });
  note("backup.keep_ms", [](const BackupPolicy& policy) { return policy.keep.count(); });
  note("backup.continuous", [](const BackupPolicy& policy) { return policy.continuous; });
  return changes;
}

}  // namespace

Verdict edit(Draft& draft, const SetBackup& change) {
  for (const Millis span :
       {change.policy.value_or(BackupPolicy()).every, change.policy.value_or(BackupPolicy()).keep}) {
    if (span < BackupPolicy::kShortest || span > BackupPolicy::kLongest) {
      return invalid("backup", "every_ms and keep_ms are between {} ms and 100 years", BackupPolicy::kShortest.count());
    }
  }
  const Group* named = draft.groups.find(change.group);
  if (named != nullptr && named->backup == change.policy) return {};
  Alterations changes;
  for (const std::string& name : TRY(groups_of_whole(draft, change.group, change.cluster))) {
    changes = policy_changes(std::exchange(draft.groups.edit(name)->backup, change.policy), change.policy);
  }
  if (changes.empty()) return {};
  const std::string whole = whole_named(change.group, change.cluster);
  draft.record({.kind = "backup_configured",
                .message = change.policy ? fmt::format("The backups of {} were set: {}.", whole, describe(changes))
                                         : fmt::format("The backups of {} were turned off.", whole),
                .group = change.group,
                .cluster = change.cluster,
                .changes = changes});
  return {};
}

Verdict edit(Draft& draft, const StartBackupJob& change) {
  const Job& asked = change.job;
  if (asked.id.empty() || !asked.is_backup_work() || asked.restore.has_value() != (asked.kind == JobKind::kRestore) ||
      !asked.steps.empty() || asked.group.empty() == asked.cluster.empty()) {
    return invalid("job", "a backup or a restore needs an id, and either a group or a cluster");
  }
  for (const std::string& name : TRY(groups_of_whole(draft, asked.group, asked.cluster))) {
    if (asked.restore && draft.groups.find(name)->source) {
      return conflict("group '{}' follows a source, so it takes no writes until its cut-over", name);
    }
  }
  if (draft.jobs.find(asked.id) != nullptr) return conflict("job {} exists", asked.id.text);
  for (const Job& other : draft.jobs) {
    if (other.kind == asked.kind && !other.finished() && other.group == asked.group && other.cluster == asked.cluster) {
      return conflict("job {} is in the way: wait for it, or cancel it", other.id.text);
    }
  }
  draft.jobs.put(asked);
  Job& job = *draft.jobs.edit(asked.id);
  job.state = JobState::kRunning;
  job.created_at = draft.now;
  record_job(draft, job, "job_started");
  return {};
}

Verdict edit(Draft& draft, const EndBackupJob& change) {
  Job& job = *TRY(edit_open_job(draft, change.id));
  if (!job.is_backup_work()) return conflict("job {} is neither a backup nor a restore", job.id.text);
  const bool succeeded = change.error.empty();
  if (succeeded) job.outcome = change.outcome;
  end_job(draft, job, succeeded ? JobState::kSucceeded : JobState::kFailed, change.error);
  succeeded ? record_job(draft, job, "job_succeeded") : record_job(draft, job, "job_failed", Severity::kWarning);
  return {};
}

Verdict edit(Draft& draft, const ReportBackup& change) {
  constexpr EventKind kKinds[] = {"backup_taken", "backup_failed", "backup_gap", "backup_damaged"};
  TRY(draft.check_upgraded());
  draft.record({.kind = kKinds[static_cast<std::size_t>(change.news)],
                .severity = change.news == ReportBackup::News::kTaken ? Severity::kInfo : Severity::kWarning,
                .message = change.message,
                .group = change.group,
                .cluster = change.cluster});
  return {};
}

Verdict edit(Draft& draft, const ReportFlush& change) {
  constexpr std::size_t kLongest = 200;
  TRY(draft.check_upgraded());
  const Group* group = draft.groups.find(change.group);
  if (group == nullptr) return not_found("there is no group named '{}'", change.group);
  const auto is_this = [&](const Event& event) {
    return event.at == change.at && event.kind == "flushed" && event.group == change.group;
  };
  if (std::ranges::any_of(draft.history, is_this)) return {};
  const auto shown = [](const std::string& text) { return escape_controls(text.substr(0, kLongest)); };
  const std::string later = change.later == 0 ? "" : fmt::format(" {} more followed within a moment.", change.later);
  draft.record({.at = change.at,
                .kind = "flushed",
                .severity = Severity::kWarning,
                .message = fmt::format("User {}, from {}, removed {} key{} of group {} with {}.{}", shown(change.user),
                                       shown(change.client), change.keys, change.keys == 1 ? "" : "s", change.group,
                                       shown(change.command), later),
                .group = change.group,
                .cluster = group->cluster,
                .actor = shown(change.user)});
  return {};
}

const std::optional<BackupPolicy>& backup_of(const Topology& topology, const Cluster& cluster) {
  static const std::optional<BackupPolicy> kNone;
  const Group* first = cluster.shards.empty() ? nullptr : topology.groups.find(cluster.shards.front().group);
  return first != nullptr ? first->backup : kNone;
}

void share_backup(Draft& draft, const Cluster& cluster) {
  std::optional<BackupPolicy> shared;
  for (const Shard& shard : cluster.shards) {
    const std::optional<BackupPolicy>& own = draft.groups.find(shard.group)->backup;
    if (!own) continue;
    if (!shared) shared = own;
    shared->every = std::min(shared->every, own->every);
    shared->keep = std::max(shared->keep, own->keep);
    shared->continuous |= own->continuous;
  }
  for (const Shard& shard : cluster.shards) draft.groups.edit(shard.group)->backup = shared;
}

std::string backup_job_summary(const Job& job) {
  const std::string whole = whole_named(job.group, job.cluster);
  if (!job.restore) return "Back up " + whole;
  const std::string keys = job.restore->match ? fmt::format("the keys {} of ", quote(*job.restore->match)) : "";
  return fmt::format("Restore {}{}, as of {}, into {}", keys, job.restore->from, utc_text(job.restore->at), whole);
}

std::string utc_text(UnixMillis time) {
  return fmt::format("{:%F %T}.{:03} UTC", fmt::gmtime(count_of(time) / 1000), count_of(time) % 1000);
}

}  // namespace redoubt::topology
