#include "clusterd/jobs/schedule.h"

#include <algorithm>
#include <map>
#include <set>

namespace redoubt::clusterd {
namespace {

// A source forks for each move that has keys.
constexpr std::size_t kMostCopiesAtOnce = 8;

// The steps that are to begin in one change.
class Batch {
 public:
  Batch(const topology::Cluster& cluster, const topology::Job& job) : cluster_(cluster), job_(job) {}

  const std::vector<std::size_t>& places() const { return places_; }
  bool is_full() const { return places_.size() == (job_.batch_bytes ? topology::kMaxBatchMoves : 1); }

  void add_if_it_fits(std::size_t place) {
    const topology::JobStep& step = job_.steps[place];
    if (!places_.empty() && bytes_ + step.bytes > job_.batch_bytes) return;
    if (taken_targets_.contains(step.target) || (step.keys > 0 && copies_[step.source] == kMostCopiesAtOnce)) return;
    if (step.keys > 0) ++copies_[step.source];
    if (!takes_several_moves(cluster_, step.target)) taken_targets_.insert(step.target);
    bytes_ += step.bytes;
    places_.push_back(place);
  }

 private:
  const topology::Cluster& cluster_;
  const topology::Job& job_;
  std::vector<std::size_t> places_;
  std::uint64_t bytes_ = 0;
  std::map<std::string_view, std::size_t> copies_;  // By source.
  std::set<std::string_view> taken_targets_;
};

}  // namespace

std::vector<topology::BeginMove> next_moves(const topology::Topology& topology, const topology::Job& job,
                                            FunctionRef<bool(const topology::Group&)> serves) {
  if (job.finished() || job.state == topology::JobState::kPaused) return {};
  std::set<std::string_view> sending;
  std::set<std::string_view> receiving;
  for (const topology::MoveIntent& move : topology.moves) {
    sending.insert(move.source);
    receiving.insert(move.target);
  }
  const auto ready = [&](const std::string& name) {
    const topology::Group* group = topology.groups.find(name);
    return group != nullptr && !group->switchover && serves(*group);
  };
  std::vector<topology::BeginMove> chosen;
  for (std::size_t running = count_batches(topology.moves, job.id); running < job.max_parallel_moves; ++running) {
    Batch batch(*topology.clusters.find(job.cluster), job);
    for (std::size_t i = 0; i < job.steps.size() && !batch.is_full(); ++i) {
      const topology::JobStep& step = job.steps[i];
      if (step.done || sending.contains(step.source) || receiving.contains(step.target)) continue;
      if (ready(step.source) && ready(step.target)) batch.add_if_it_fits(i);
    }
    const std::vector<std::size_t>& places = batch.places();
    if (places.empty()) break;
    for (const std::size_t place : places) {
      sending.insert(job.steps[place].source);
      receiving.insert(job.steps[place].target);
    }
    chosen.push_back({job.id, places.front()});
    if (places.size() > 1) chosen.back().later_steps.emplace(places.begin() + 1, places.end());
  }
  return chosen;
}

Millis retry_delay(std::uint32_t failed_attempts) {
  if (failed_attempts == 0) return Millis(0);
  return Millis(50) * (1 << std::min(failed_attempts, 7U));
}

}  // namespace redoubt::clusterd
