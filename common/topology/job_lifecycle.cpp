#include "common/topology/job_lifecycle.h"

#include <algorithm>
#include <set>

#include "common/topology/backup_changes.h"

namespace redoubt::topology {
namespace {

void forget_oldest_job(Draft& draft, const JobId& spared) {
  const Job* oldest = nullptr;
  std::size_t finished = 0;
  for (const Job& job : draft.jobs) {
    if (!job.finished() || job.id == spared) continue;
    ++finished;
    if (oldest == nullptr || job.finished_at < oldest->finished_at) oldest = &job;
  }
  if (finished >= kFinishedJobsKept) draft.jobs.erase(JobId(oldest->id));
}

}  // namespace

Result<Job*, Refusal> edit_open_job(Draft& draft, const JobId& id) {
  Job* job = draft.jobs.edit(id);
  if (job == nullptr) return not_found("there is no job {}", id.text);
  if (job->finished()) return conflict("job {} has finished", id.text);
  if (job->kind == JobKind::kSwitchover) return conflict("job {} is a switchover, which runs to its end", id.text);
  return job;
}

void end_job(Draft& draft, Job& job, JobState state, std::string error) {
  job.state = state;
  job.error = std::move(error);
  job.finished_at = draft.now;
  std::erase_if(draft.moves, [&](const MoveIntent& move) { return move.job == job.id; });
  forget_oldest_job(draft, job.id);
}

void record_job(Draft& draft, const Job& job, EventKind kind, Severity severity) {
  const std::string_view what = kind.name().substr(std::string_view("job_").size());
  std::string subject = "in cluster " + job.cluster;
  if (job.is_placement()) subject = fmt::format("({})", placement_summary(job));
  if (job.is_backup_work()) subject = fmt::format("({})", backup_job_summary(job));
  const std::string cause = job.state == JobState::kFailed ? ": " + job.error : "";
  const std::string_view stop = cause.ends_with('.') ? "" : ".";
  draft.record({.kind = kind,
                .severity = severity,
                .message = fmt::format("Job {} {} {}{}{}", job.id.text, subject, what, cause, stop),
                .group = job.is_backup_work() ? job.group : "",
                .cluster = job.cluster,
                .job = job.id});
}

std::string placement_summary(const Job& job) {
  if (job.kind == JobKind::kHostDrain) return "Drain host " + job.host.value_or("");
  if (job.placement && job.placement->size() == 1) return step_summary(job.placement->front());
  std::set<std::string> groups;
  for (const PlacementStep& step : job.placement.value_or(std::vector<PlacementStep>())) groups.insert(step.group);
  const bool has_voters = groups.erase("") > 0;
  const std::string_view verb = job.kind == JobKind::kRepair ? "Repair" : "Balance";
  if (groups.empty()) return has_voters ? "Change the voting sentinels" : fmt::format("{} nothing", verb);
  return fmt::format("{} {}{}", verb,
                     groups.size() == 1 ? "group " + *groups.begin() : fmt::format("{} groups", groups.size()),
                     has_voters ? " and the sentinels" : "");
}

std::string step_summary(const PlacementStep& step) {
  const std::string from = to_string(step.from.address);
  const std::string to = to_string(step.to.address);
  switch (step.kind) {
    case PlacementStep::Kind::kReplaceNode:
      return fmt::format("Replace {} with {} in group {}", from, to, step.group);
    case PlacementStep::Kind::kSwitchover:
      return fmt::format("Switch group {} over from {} to {}", step.group, from, to);
    case PlacementStep::Kind::kAddSentinel:
      return fmt::format("Make the sentinel at {} a voter", to);
    case PlacementStep::Kind::kReplaceSentinel:
      if (from == to) return fmt::format("Admit the new sentinel at {} in place of the old one", to);
      return fmt::format("Replace the sentinel at {} with the one at {}", from, to);
    case PlacementStep::Kind::kRemoveSentinel:
      break;
  }
  return fmt::format("Take the vote from the sentinel at {}", from);
}

}  // namespace redoubt::topology
