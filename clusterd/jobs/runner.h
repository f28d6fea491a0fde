// Carries on every job in the topology. It keeps nothing that matters: a restart only loses its measure of speed.
// Sources commit their own moves, so all that it does is begin the next ones.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "common/base/random.h"
#include "common/net/event_loop.h"
#include "common/topology/topology.h"

namespace redoubt::clusterd {

class Fleet;

struct JobProgress {
  std::uint64_t slots_done = 0;
  std::uint64_t slots_total = 0;
  std::uint64_t bytes_done = 0;  // In the planner's estimate of memory, as are the next two.
  std::uint64_t bytes_total = 0;
  double bytes_per_second = 0;
  std::optional<double> seconds_left;
};

// The move under way for this step of `job`, if there is one.
const topology::MoveIntent* move_of(const topology::Topology& topology, const topology::Job& job,
                                    const topology::JobStep& step);

class JobRunner {
 public:
  JobRunner(net::EventLoop& loop, Entropy& entropy, Fleet& fleet);

  topology::JobId new_id() const;  // Ids sort by age.

  JobProgress progress(const topology::Job& job) const;

 private:
  struct Run {
    bool proposing = false;
    std::uint32_t failed_attempts = 0;
    Instant rest_until{};
    Instant sampled_at{};
    std::uint64_t sampled_bytes = 0;
    double bytes_per_second = 0;
  };

  void advance();
  void begin_next_move(const topology::Job& job, Run& run, Instant now);
  void sample_speed(const topology::Job& job, Run& run, Instant now) const;
  std::uint64_t bytes_done(const topology::Job& job, const topology::JobStep& step) const;

  Entropy& entropy_;
  Fleet& fleet_;
  net::Timer timer_;
  std::map<topology::JobId, Run> runs_;
};

}  // namespace redoubt::clusterd
