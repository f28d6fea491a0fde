// Carries on every placement job in the topology. It keeps nothing that matters: a restart only renews its patience.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "clusterd/placement/step_rules.h"
#include "common/net/scheduler.h"

namespace redoubt::clusterd {
class NodeLinks;
}

namespace redoubt::clusterd::placement {

class StepRunner {
 public:
  StepRunner(net::Scheduler& loop, Fleet& fleet, NodeLinks& links, std::function<FleetState()> state);

 private:
  using Key = std::pair<topology::JobId, std::size_t>;
  struct Run {
    topology::PlacementStep::State state{};
    Attempts attempts;
    std::string trouble;
    Instant troubled_since{};
    Instant rest_until{};
    bool is_busy = false;
    bool is_adopting = false;
  };

  void advance();
  void advance_step(const topology::Job& job, std::size_t place, std::size_t& copies);
  void adopt(const Key& key, const topology::PlacementStep& step);
  void propose(const Key& key, topology::Change change);
  void note_outcome(const Key& key, const topology::Verdict& verdict, bool is_attempt);

  net::Scheduler& loop_;
  Fleet& fleet_;
  NodeLinks& links_;
  std::function<FleetState()> state_;
  std::map<Key, Run> runs_;
  net::Timer timer_;
};

}  // namespace redoubt::clusterd::placement
