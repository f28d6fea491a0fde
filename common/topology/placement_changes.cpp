// - A group has at most one step under way, and only one unfinished job has steps left for it. So have the voters.
// - A node has `replaces` exactly while the step that added it is under way.
// - A step that must merely wait for its turn is refused as stale.
#include "common/topology/placement_changes.h"

#include <algorithm>
#include <set>

#include "common/topology/group_changes.h"
#include "common/topology/job_lifecycle.h"
#include "common/topology/promotion.h"
#include "common/topology/site_changes.h"

namespace redoubt::topology {
namespace {

using StepKind = PlacementStep::Kind;
using StepState = PlacementStep::State;

constexpr std::size_t kLongestStepError = 400;

bool concerns_voters(const PlacementStep& step) { return step.kind >= StepKind::kAddSentinel; }
bool is_copying(const PlacementStep& step) {
  return step.kind == StepKind::kReplaceNode && step.state == StepState::kRunning;
}

std::vector<JobId> open_placements(const Topology& topology) {
  std::vector<JobId> ids;
  for (const Job& job : topology.jobs) {
    if (job.placement && !job.finished()) ids.push_back(job.id);
  }
  return ids;
}

// Makes a change, and marks its events as the job's doing.
template <typename Particular>
Verdict edit_for(Draft& draft, const Job& job, const Particular& change) {
  const EventId last = draft.history.empty() ? EventId{} : draft.history.back().id;
  TRY(edit(draft, change));
  for (EventId id = successor(last); Event* event = draft.history.edit(id); id = successor(id)) {
    if (event->job.empty()) event->job = job.id;
  }
  return {};
}

std::size_t count_on_host(const Topology& topology, const std::string& host) {
  auto count = std::ranges::count(topology.voters, host, &Voter::host);
  for (const Group& group : topology.groups) count += std::ranges::count(group.nodes, host, &Node::host);
  return static_cast<std::size_t>(count);
}

// Empty for a success. Until the job ends, its error is what its plan lacked.
std::string placement_failure(const Topology& topology, const Job& job) {
  const std::size_t left = job.host ? count_on_host(topology, *job.host) : 0;
  if (job.host && left == 0) return "";
  const auto failed = std::ranges::find(*job.placement, StepState::kFailed, &PlacementStep::state);
  if (failed != job.placement->end()) {
    const auto count = std::ranges::count(*job.placement, StepState::kFailed, &PlacementStep::state);
    const std::string others = count > 1 ? fmt::format(" So did {} more of its steps.", count - 1) : "";
    return fmt::format("The step \"{}\" failed: {}.{}{}{}", step_summary(*failed), failed->error, others,
                       job.error.empty() ? "" : " ", job.error);
  }
  if (!job.error.empty() || left == 0) return job.error;
  return fmt::format("Host {} still runs {} of the fleet's members.", *job.host, left);
}

void finish_if_ended(Draft& draft, Job& job) {
  if (job.finished() || !std::ranges::all_of(*job.placement, &PlacementStep::has_ended)) return;
  std::string failure = placement_failure(draft, job);
  const bool succeeded = failure.empty();
  end_job(draft, job, succeeded ? JobState::kSucceeded : JobState::kFailed, std::move(failure));
  succeeded ? record_job(draft, job, "job_succeeded") : record_job(draft, job, "job_failed", Severity::kWarning);
}

void close_step(PlacementStep& step, const std::string& error) {
  if (error.empty() && step.state == StepState::kPending) step.reason += " It was not needed after all.";
  step.state = error.empty() ? StepState::kDone : StepState::kFailed;
  step.error = error.substr(0, kLongestStepError);
}

Verdict check_planned_step(const Topology& topology, const PlacementStep& step) {
  const bool has_parties = step.from.id.empty() == (step.kind == StepKind::kAddSentinel) &&
                           step.to.id.empty() == (step.kind == StepKind::kRemoveSentinel);
  if (step.state != StepState::kPending || !has_parties || step.group.empty() != concerns_voters(step)) {
    return invalid("steps", "each step must be pending, and name what it changes");
  }
  const Refusal outdated = stale("the fleet changed while the job was being planned: try again");
  if (concerns_voters(step)) {
    const bool is_gone = !step.from.id.empty() && topology.find_voter({step.from.id}) == nullptr;
    return is_gone || topology.find_voter({step.to.id}) != nullptr ? outdated : Verdict();
  }
  const Group* group = topology.groups.find(step.group);
  return group == nullptr || group->find(NodeId{step.from.id}) == nullptr ? outdated : Verdict();
}

// Steps about the voters all have the same group, which is none.
bool placements_collide(const Job& asked, const Job& other) {
  if (asked.host && asked.host == other.host) return true;
  std::set<std::string_view> groups;
  std::set<std::string_view> targets;
  for (const PlacementStep& step : *other.placement) {
    if (step.has_ended()) continue;
    groups.insert(step.group);
    if (!step.to.id.empty()) targets.insert(step.to.id);
  }
  return std::ranges::any_of(*asked.placement, [&](const PlacementStep& step) {
    return groups.contains(step.group) || targets.contains(step.to.id);
  });
}

Result<PlacementStep*, Refusal> open_step(Job& job, std::size_t place) {
  if (!job.placement || place >= job.placement->size()) return invalid("step", "the job has no such step");
  PlacementStep& step = (*job.placement)[place];
  if (step.has_ended()) return stale("that step has ended");
  return &step;
}

Verdict check_host_is_open(const Topology& topology, const std::string& host) {
  const HostMark mark = topology.mark_of(host);
  if (!mark.drained && !mark.maintenance) return {};
  return conflict("host {} is {}", host, mark.drained ? "drained" : "in maintenance");
}

Verdict begin_replacement(Draft& draft, const Job& job, const PlacementStep& step, const Group& group, Node newcomer) {
  const Node* old = group.find(NodeId{step.from.id});
  if (old == nullptr) return conflict("{} is no longer in the group", to_string(step.from.address));
  if (newcomer.id.text != step.to.id) return conflict("another node answers at {}", to_string(step.to.address));
  if (group.stock) return conflict("group '{}' is made of stock servers", group.name);
  if (job.kind != JobKind::kHostDrain && (old->maintenance || draft.mark_of(old->host()).maintenance)) {
    return conflict("{} is in maintenance", to_string(old->address));
  }
  TRY(check_host_is_open(draft, newcomer.host()));
  const auto others_on = [&](const std::string& host) {
    return std::ranges::count_if(group.nodes, [&](const Node& node) { return &node != old && node.host() == host; });
  };
  if (others_on(newcomer.host()) > others_on(old->host())) {
    return conflict("the group has another node on host {}", newcomer.host());
  }
  std::ptrdiff_t copies = 0;
  for (const JobId& id : open_placements(draft))
    copies += std::ranges::count_if(*draft.jobs.find(id)->placement, is_copying);
  if (std::cmp_greater_equal(copies, job.max_parallel_moves)) return stale("another copy must end first");
  newcomer.replaces = old->id;
  newcomer.priority = old->priority;
  return edit_for(draft, job, AddNode{step.group, std::move(newcomer)});
}

Verdict begin_planned_switchover(Draft& draft, const PlacementStep& step, const Group& group) {
  if (group.switchover) return stale("another switchover must end first");
  if (group.primary.node.text != step.from.id) return conflict("the group has changed its primary meanwhile");
  TRY(check_host_is_open(draft, step.to.host));
  return edit(draft, BeginSwitchover{.group = step.group, .to = {step.to.id}});
}

bool is_needed_for_writes(const Group& group, const Node& node) {
  return group.is_sync() && group.is_in_sync(node.member()) && group.in_sync.size() <= group.min_in_sync();
}

// By the record alone.
bool may_hold_last_copy(const Group& group, const Node& node) {
  if (group.is_sync()) return group.record_of(node.id) != nullptr;
  return group.blocked || group.settings.maintenance || group.primary_node().member() != group.primary;
}

// The newcomer leaves again, or else stays as an ordinary member.
Verdict withdraw_newcomer(Draft& draft, const Job& job, PlacementStep& step, bool is_dispensable) {
  Group& group = *draft.groups.edit(step.group);
  Node& newcomer = *group.find(NodeId{step.to.id});
  if (newcomer.id == group.primary.node || is_needed_for_writes(group, newcomer) ||
      (!is_dispensable && may_hold_last_copy(group, newcomer))) {
    newcomer.replaces.reset();
    step.error += fmt::format(", and {} stays in the group, which may need its copy", to_string(newcomer.address));
    return {};
  }
  return edit_for(draft, job, RemoveNode{group.name, newcomer.id});
}

Verdict complete_replacement(Draft& draft, const Job& job, const PlacementStep& step, const EndPlacementStep& change) {
  Group& group = *TRY(draft.edit_group(step.group, change.epoch));
  if (group.revision != change.revision) return stale("the in-sync set of '{}' has changed since", group.name);
  if (group.primary_node().member() != group.primary) return stale("the primary of '{}' has restarted", group.name);
  const Node& newcomer = *group.find(NodeId{step.to.id});
  if (objection_by_record(group, newcomer)) return stale("{} is not in sync", to_string(newcomer.address));
  if (group.switchover) return stale("a switchover of '{}' must end first", group.name);
  if (group.settings.maintenance) return stale("group '{}' is in maintenance", group.name);
  const Node& old = *group.find(NodeId{step.from.id});
  if (is_needed_for_writes(group, old)) return conflict("writes would stop without {}", to_string(old.address));
  return edit_for(draft, job, RemoveNode{group.name, old.id});
}

Verdict check_outcome(const Topology& topology, const PlacementStep& step) {
  if (step.kind == StepKind::kSwitchover) {
    if (topology.groups.find(step.group)->primary.node.text != step.from.id) return {};
    return stale("the primary has not changed");
  }
  const bool has_joined = step.to.id.empty() || topology.find_voter({step.to.id}) != nullptr;
  return has_joined && topology.find_voter({step.from.id}) == nullptr ? Verdict()
                                                                      : stale("the voters have not changed");
}

}  // namespace

Verdict edit(Draft& draft, const StartPlacement& change) {
  TRY(draft.check_upgraded());
  const Job& asked = change.job;
  if (asked.id.empty() || !asked.is_placement() || !asked.placement || !asked.steps.empty() ||
      asked.max_parallel_moves == 0 || asked.host.has_value() != (asked.kind == JobKind::kHostDrain)) {
    return invalid("job", "a job needs an id, a kind that places members, its steps, and room for one copy");
  }
  if (asked.placement->size() > kMostPlacementSteps) {
    return invalid("steps", "a job has at most {} steps", kMostPlacementSteps);
  }
  if (draft.jobs.find(asked.id) != nullptr) return conflict("job {} exists", asked.id.text);
  for (const JobId& other : open_placements(draft)) {
    if (placements_collide(asked, *draft.jobs.find(other))) {
      return conflict("job {} is in the way: wait for it, or cancel it", other.text);
    }
  }
  for (const PlacementStep& step : *asked.placement) TRY(check_planned_step(draft, step));
  if (asked.host) TRY(edit(draft, MarkHost{.host = *asked.host, .drained = true}));
  draft.jobs.put(asked);
  Job& job = *draft.jobs.edit(asked.id);
  job.state = JobState::kPending;
  job.created_at = draft.now;
  record_job(draft, job, "job_started");
  finish_if_ended(draft, job);
  return {};
}

Verdict edit(Draft& draft, const BeginPlacementStep& change) {
  Job& job = *TRY(edit_open_job(draft, change.job));
  PlacementStep& step = *TRY(open_step(job, change.step));
  if (step.state != StepState::kPending) return stale("that step has begun");
  if (job.state == JobState::kPaused) return stale("job {} is paused", job.id.text);
  for (const PlacementStep& earlier : std::span(*job.placement).first(change.step)) {
    if (earlier.group == step.group && !earlier.has_ended()) return stale("an earlier step must end first");
  }
  if (change.newcomer.has_value() != (step.kind == StepKind::kReplaceNode)) {
    return invalid("newcomer", "only a step that replaces a node has a newcomer, and it needs one");
  }
  if (job.host && !draft.mark_of(*job.host).drained) return conflict("host {} is no longer drained", *job.host);
  if (!concerns_voters(step)) {
    const Group& group = *TRY(draft.edit_group(step.group));
    if (group.settings.maintenance) return conflict("group '{}' is in maintenance", group.name);
    TRY(change.newcomer ? begin_replacement(draft, job, step, group, *change.newcomer)
                        : begin_planned_switchover(draft, step, group));
  } else if (!step.to.id.empty() && step.to.address != step.from.address) {
    TRY(check_host_is_open(draft, step.to.host));
  }
  step.state = StepState::kRunning;
  job.state = JobState::kRunning;
  return {};
}

// A failure's epoch and revision, if given, are those in which the proposer saw that the group can do without the
// newcomer. A success of a step that has not begun says that it is no longer needed.
Verdict edit(Draft& draft, const EndPlacementStep& change) {
  Job& job = *TRY(edit_open_job(draft, change.job));
  PlacementStep& step = *TRY(open_step(job, change.step));
  const bool was_copying = is_copying(step);
  if (change.error.empty() && step.state == StepState::kRunning && !was_copying) TRY(check_outcome(draft, step));
  close_step(step, change.error);
  if (was_copying && change.error.empty()) {
    TRY(complete_replacement(draft, job, step, change));
  } else if (was_copying) {
    const Group& group = *draft.groups.find(step.group);
    TRY(withdraw_newcomer(draft, job, step, group.epoch == change.epoch && group.revision == change.revision));
  }
  finish_if_ended(draft, job);
  return {};
}

Verdict cancel_placement(Draft& draft, Job& job) {
  job.state = JobState::kCancelled;  // At once, so that the removals below do not end it in another way.
  for (PlacementStep& step : *job.placement) {
    if (step.state != StepState::kRunning) continue;
    const bool was_copying = is_copying(step);
    close_step(step, !was_copying && check_outcome(draft, step) ? "" : "the job was cancelled");
    if (was_copying) TRY(withdraw_newcomer(draft, job, step, false));
  }
  return job.host ? edit(draft, MarkHost{.host = *job.host, .drained = false}) : Verdict();
}

void settle_steps_of(Draft& draft, const std::string& name) {
  const Group* group = draft.groups.find(name);
  const auto lacks = [&](const Party& party) { return group->find(NodeId{party.id}) == nullptr; };
  for (const JobId& id : open_placements(draft)) {
    if (std::ranges::count(*draft.jobs.find(id)->placement, name, &PlacementStep::group) == 0) continue;
    Job& job = *draft.jobs.edit(id);
    for (PlacementStep& step : *job.placement) {
      if (step.group != name || step.has_ended()) continue;
      if (group == nullptr) {
        close_step(step, "the group was deleted");
      } else if (is_copying(step) && lacks(step.to)) {
        close_step(step, "the new node was removed from the group");
      } else if (lacks(step.from)) {
        close_step(step, "");
      }
    }
    finish_if_ended(draft, job);
  }
}

void rename_in_steps(Draft& draft, Group& group, const NodeId& was, const NodeId& now) {
  for (Node& node : group.nodes) {
    if (node.replaces == was) node.replaces = now;
  }
  for (const JobId& id : open_placements(draft)) {
    for (PlacementStep& step : *draft.jobs.edit(id)->placement) {
      if (step.group != group.name || step.has_ended()) continue;
      if (step.from.id == was.text) step.from.id = now.text;
      if (step.to.id == was.text) step.to.id = now.text;
    }
  }
}

}  // namespace redoubt::topology
