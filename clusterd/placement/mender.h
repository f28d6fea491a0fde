// Watches the fleet, and starts the jobs and discards that decide_mending() asks for. Every cluster daemon runs one:
// the topology refuses all but the first of the same job.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "clusterd/placement/mending.h"
#include "common/net/scheduler.h"

namespace redoubt::clusterd {
class JobRunner;
class NodeLinks;
}  // namespace redoubt::clusterd

namespace redoubt::clusterd::placement {

class Mender {
 public:
  struct Hooks {
    std::function<FleetState()> state;
    std::function<void()> on_outlook_changed;
  };
  // While a copy of it lasts, this daemon's plans leave some spares alone.
  using Claim = std::shared_ptr<const bool>;

  Mender(net::Scheduler& loop, Fleet& fleet, NodeLinks& links, const JobRunner& jobs, Policy policy, Hooks hooks);

  const Policy& policy() const { return policy_; }
  const Outlook& outlook() const { return outlook_; }
  Layout survey() const { return survey(hooks_.state()); }
  Layout survey(const FleetState& state) const;  // Of a fleet that need not be the present one.
  Claim claim(const std::vector<topology::Party>& spares);

 private:
  void tick();
  void start(topology::Job job);
  void discard(const control::ObservedSpare& spare);
  bool has_claims();

  net::Scheduler& loop_;
  Fleet& fleet_;
  NodeLinks& links_;
  const JobRunner& jobs_;
  const Policy policy_;
  Hooks hooks_;
  Timeline timeline_;
  Outlook outlook_;
  bool is_proposing_ = false;
  std::map<std::string, std::weak_ptr<const bool>> claims_;
  std::map<topology::NodeId, Instant> discards_;  // When each may be asked again.
  net::Timer timer_;
};

}  // namespace redoubt::clusterd::placement
