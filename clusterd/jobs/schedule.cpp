#include "clusterd/jobs/schedule.h"

#include <algorithm>

namespace redoubt::clusterd {

std::vector<topology::BeginMove> next_moves(const topology::Topology& topology, const topology::Job& job,
                                            FunctionRef<bool(const topology::Group&)> serves) {
  if (job.finished() || job.state == topology::JobState::kPaused) return {};
  const auto ready = [&](const std::string& name) {
    const topology::Group* group = topology.groups.find(name);
    return group != nullptr && !group->switchover && serves(*group);
  };
  std::vector<topology::MoveIntent> moves = topology.moves;
  std::vector<topology::BeginMove> chosen;
  for (std::size_t i = 0; i < job.steps.size(); ++i) {
    const topology::JobStep& step = job.steps[i];
    if (std::ranges::count(moves, job.id, &topology::MoveIntent::job) >= job.max_parallel_moves) break;
    if (step.done || move_from(moves, step.source) != nullptr || move_to(moves, step.target) != nullptr) continue;
    if (!ready(step.source) || !ready(step.target)) continue;
    moves.push_back({.job = job.id, .source = step.source, .target = step.target});
    chosen.push_back({job.id, i});
  }
  return chosen;
}

Millis retry_delay(std::uint32_t failed_attempts) {
  if (failed_attempts == 0) return Millis(0);
  return Millis(50) * (1 << std::min(failed_attempts, 7U));
}

}  // namespace redoubt::clusterd
