#include "clusterd/placement/step_runner.h"

#include <algorithm>

#include "clusterd/placement/intake.h"
#include "clusterd/placement/user_check.h"
#include "common/base/log.h"

namespace redoubt::clusterd::placement {
namespace {

constexpr Millis kStepTick{50};
constexpr Seconds kAttemptRest{1};

const topology::PlacementStep* find_open_step(const topology::Topology& topology, const topology::JobId& id,
                                              std::size_t place) {
  const topology::Job* job = topology.jobs.find(id);
  if (job == nullptr || job->finished() || (*job->placement)[place].has_ended()) return nullptr;
  return &(*job->placement)[place];
}

bool is_under_way(const topology::PlacementStep& step, topology::PlacementStep::Kind kind) {
  return step.kind == kind && step.state == topology::PlacementStep::State::kRunning;
}

// Its first sentence: the rest is advice to one who names the node.
topology::Refusal as_refusal(const Problem& problem) {
  std::string text = problem.detail.substr(0, problem.detail.find(". "));
  if (text.ends_with('.')) text.pop_back();
  return topology::conflict("{}", text);
}

}  // namespace

StepRunner::StepRunner(net::Scheduler& loop, Fleet& fleet, NodeLinks& links, std::function<FleetState()> state)
    : loop_(loop), fleet_(fleet), links_(links), state_(std::move(state)), timer_(loop) {
  fleet_.on_change([this] {
    if (!timer_.pending()) timer_.after(kStepTick, [this] { advance(); });
  });
}

void StepRunner::advance() {
  const topology::Topology topology = fleet_.topology();
  std::erase_if(runs_, [&](const auto& run) { return !find_open_step(topology, run.first.first, run.first.second); });
  std::vector<const topology::Job*> jobs;
  auto copies =
      static_cast<std::size_t>(std::ranges::count_if(runs_, [](const auto& run) { return run.second.is_adopting; }));
  for (const topology::Job& job : topology.jobs) {
    if (!job.placement || job.finished()) continue;
    jobs.push_back(&job);
    for (const topology::PlacementStep& step : *job.placement) {
      copies += is_under_way(step, topology::PlacementStep::Kind::kReplaceNode) ? 1 : 0;
    }
  }
  if (jobs.empty()) return;
  timer_.after(kStepTick, [this] { advance(); });
  if (fleet_.stale()) {
    for (auto& [key, run] : runs_) run.trouble.clear();
    return;
  }
  // Repairs have the first claim on the copies that may run.
  std::ranges::sort(jobs, {}, [](const topology::Job* job) { return std::tie(job->kind, job->id); });
  for (const topology::Job* job : jobs) {
    for (std::size_t place = 0; place < job->placement->size(); ++place) {
      if (!(*job->placement)[place].has_ended()) advance_step(*job, place, copies);
    }
  }
}

void StepRunner::advance_step(const topology::Job& job, std::size_t place, std::size_t& copies) {
  const topology::PlacementStep& step = (*job.placement)[place];
  const Key key{job.id, place};
  Run& run = runs_[key];
  if (run.is_busy) return;
  if (run.state != step.state) run = {.state = step.state};
  const Instant now = loop_.now();
  Action action = next_action(state_(), job, place, run.attempts);
  if (std::exchange(run.trouble, action.trouble) != action.trouble) run.troubled_since = now;
  if (action.kind == Action::Kind::kWait || now < run.troubled_since + action.patience) return;
  // A rest is between two tries, and does not put off the end.
  const auto* end = action.change ? std::get_if<topology::EndPlacementStep>(&*action.change) : nullptr;
  if (now < run.rest_until && (end == nullptr || !run.attempts.refusal.empty())) return;
  if (action.kind == Action::Kind::kAdopt) {
    if (copies >= job.max_parallel_moves) return;
    ++copies;
    run.is_busy = run.is_adopting = true;
    return adopt(key, step);
  }
  if (step.kind == topology::PlacementStep::Kind::kSwitchover && end == nullptr) {
    // Each one pauses a group's clients, so they too go a few at a time.
    const auto switching = std::ranges::count_if(runs_, [&](const auto& other) {
      const topology::PlacementStep* its = find_open_step(fleet_.topology(), other.first.first, other.first.second);
      return its != nullptr && its->kind == step.kind && (other.second.is_busy || is_under_way(*its, step.kind));
    });
    if (std::cmp_greater_equal(switching, job.max_parallel_moves)) return;
  }
  run.is_busy = true;
  propose(key, *std::move(action.change));
}

void StepRunner::adopt(const Key& key, const topology::PlacementStep& step) {
  const std::vector<control::ObservedSpare>& spares = fleet_.observations().spares;
  const auto spare = std::ranges::find(spares, step.to.id, [](const auto& each) { return each.status.node.text; });
  const net::Address address = spare != spares.end() ? spare->address : step.to.address;
  const auto take_in = [this, key, address, group = step.group](const Outcome& safe) {
    if (!safe) return note_outcome(key, as_refusal(safe.error()), true);
    vet_newcomers(fleet_, links_, {.newcomers = {{.address = address, .loses_data = true}}, .group = group},
                  [this, key](const Result<Vetted, Problem>& vetted) {
                    if (!vetted) return note_outcome(key, as_refusal(vetted.error()), true);
                    propose(key, topology::BeginPlacementStep{key.first, key.second, vetted->nodes.front()});
                  });
  };
  compare_users(links_, {users_of(*fleet_.topology().groups.find(step.group)), users_of(address)}, take_in);
}

void StepRunner::propose(const Key& key, topology::Change change) {
  const topology::Topology& topology = fleet_.topology();
  const topology::PlacementStep* step = find_open_step(topology, key.first, key.second);
  if (step == nullptr) return;
  const bool is_switchover = std::holds_alternative<topology::BeginSwitchover>(change);
  control::Propose proposal{.change = std::move(change)};
  // What was judged from the group holds only while the group is the same.
  if (!step->group.empty()) {
    proposal.if_version = topology.version;
    proposal.reads = std::vector{step->group};
  }
  fleet_.propose(std::move(proposal), [this, key, is_switchover](const topology::Verdict& verdict) {
    using Kind = topology::Refusal::Kind;
    // A switchover that has begun may yet be aborted.
    note_outcome(
        key, verdict,
        verdict ? is_switchover : verdict.error().kind != Kind::kStale && verdict.error().kind != Kind::kUnavailable);
  });
}

void StepRunner::note_outcome(const Key& key, const topology::Verdict& verdict, bool is_attempt) {
  const auto found = runs_.find(key);
  if (found == runs_.end()) return;
  Run& run = found->second;
  run.is_busy = run.is_adopting = false;
  if (!verdict) log::debug("Step {} of job {} must wait: {}", key.second + 1, key.first.text, verdict.error().reason);
  if (!is_attempt) return;
  run.attempts = {run.attempts.count + 1, verdict ? "" : verdict.error().reason};
  run.rest_until = loop_.now() + kAttemptRest;
}

}  // namespace redoubt::clusterd::placement
