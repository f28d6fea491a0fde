#include "clusterd/jobs/runner.h"

#include "clusterd/fleet/fleet.h"
#include "clusterd/jobs/schedule.h"
#include "common/base/log.h"
#include "common/base/random.h"

namespace redoubt::clusterd {
namespace {

using topology::Job;
using topology::JobStep;

constexpr Millis kTick{100};
constexpr Seconds kSpeedSample{1};

}  // namespace

const topology::MoveIntent* move_of(const topology::Topology& topology, const Job& job, const JobStep& step) {
  const auto found = std::ranges::find_if(
      topology.moves, [&](const topology::MoveIntent& move) { return move.slots == step.slots && move.job == job.id; });
  return found == topology.moves.end() ? nullptr : &*found;
}

topology::JobId JobRunner::new_id() const {
  constexpr std::uint64_t kTiebreaks = 1000;
  return {fmt::format("{}{:03}", count_of(fleet_.clock().wall()), entropy_.seed() % kTiebreaks)};
}

JobRunner::JobRunner(net::EventLoop& loop, Entropy& entropy, Fleet& fleet)
    : entropy_(entropy), fleet_(fleet), timer_(loop) {
  fleet_.on_change([this] { timer_.after(Micros(0), [this] { advance(); }); });
}

JobProgress JobRunner::progress(const Job& job) const {
  JobProgress progress;
  for (const JobStep& step : job.steps) {
    progress.slots_total += step.slots.size();
    progress.slots_done += step.done ? step.slots.size() : 0;
    progress.bytes_total += step.bytes;
    progress.bytes_done += bytes_done(job, step);
  }
  const auto run = runs_.find(job.id);
  if (job.state == topology::JobState::kRunning && run != runs_.end() && run->second.bytes_per_second >= 1) {
    progress.bytes_per_second = run->second.bytes_per_second;
    progress.seconds_left = static_cast<double>(progress.bytes_total - progress.bytes_done) / progress.bytes_per_second;
  }
  return progress;
}

void JobRunner::advance() {
  const Instant now = fleet_.clock().now();
  const topology::Table<Job> jobs = fleet_.topology().jobs;
  std::erase_if(runs_, [&](const auto& run) { return !jobs.find(run.first) || jobs.find(run.first)->finished(); });
  for (const Job& job : jobs) {
    if (job.finished() || job.steps.empty()) continue;
    Run& run = runs_[job.id];
    sample_speed(job, run, now);
    begin_next_move(job, run, now);
  }
  if (!runs_.empty()) timer_.after(kTick, [this] { advance(); });
}

void JobRunner::begin_next_move(const Job& job, Run& run, Instant now) {
  if (std::exchange(run.failed_attempts, job.failed_attempts) != job.failed_attempts) {
    run.rest_until = now + retry_delay(job.failed_attempts);
  }
  if (run.proposing || now < run.rest_until || fleet_.stale()) return;
  const auto serves = [&](const topology::Group& group) {
    const control::ObservedNode* primary = fleet_.observed(group.primary.node);
    return primary != nullptr && primary->reachable;
  };
  const std::vector<topology::BeginMove> moves = next_moves(fleet_.topology(), job, serves);
  if (moves.empty()) return;
  run.proposing = true;
  fleet_.propose({.change = moves.front()}, [this, id = job.id](const topology::Verdict& outcome) {
    if (const auto found = runs_.find(id); found != runs_.end()) found->second.proposing = false;
    if (outcome) return timer_.after(Micros(0), [this] { advance(); });
    log::debug("Job {} could not begin a move: {}", id.text, outcome.error().reason);
  });
}

void JobRunner::sample_speed(const Job& job, Run& run, Instant now) const {
  if (now - run.sampled_at < kSpeedSample) return;
  const std::uint64_t bytes = progress(job).bytes_done;
  if (run.sampled_at != Instant{}) {
    const double seconds = std::chrono::duration<double>(now - run.sampled_at).count();
    const double speed = static_cast<double>(bytes - std::min(bytes, run.sampled_bytes)) / seconds;
    run.bytes_per_second = run.bytes_per_second == 0 ? speed : (run.bytes_per_second + speed) / 2;
  }
  run.sampled_at = now;
  run.sampled_bytes = bytes;
}

std::uint64_t JobRunner::bytes_done(const Job& job, const JobStep& step) const {
  if (step.done) return step.bytes;
  const topology::MoveIntent* move = move_of(fleet_.topology(), job, step);
  if (move == nullptr) return 0;
  const control::ObservedNode* source = fleet_.observed(fleet_.topology().groups.find(step.source)->primary.node);
  if (source == nullptr || !source->status) return 0;
  for (const topology::MoveReport& reported : source->status->moves) {
    if (reported.id == move->id) return std::min(reported.bytes_moved, step.bytes);
  }
  return 0;
}

}  // namespace redoubt::clusterd
