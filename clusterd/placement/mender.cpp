#include "clusterd/placement/mender.h"

#include <algorithm>

#include "clusterd/fleet/node_links.h"
#include "clusterd/jobs/runner.h"
#include "common/base/log.h"
#include "common/topology/job_lifecycle.h"

namespace redoubt::clusterd::placement {
namespace {

constexpr Millis kShortestPass{250};
constexpr Millis kPassPerGroup{1};  // Each pass looks at every group.
constexpr Seconds kDiscardRest{5};

}  // namespace

Mender::Mender(net::Scheduler& loop, Fleet& fleet, NodeLinks& links, const JobRunner& jobs, Policy policy, Hooks hooks)
    : loop_(loop), fleet_(fleet), links_(links), jobs_(jobs), policy_(policy), hooks_(std::move(hooks)), timer_(loop) {
  timer_.after(kShortestPass, [this] { tick(); });
}

Layout Mender::survey(const FleetState& state) const {
  Layout layout = survey_layout(state, timeline_, loop_.wall());
  for (Spare& spare : layout.spares) {
    const auto claim = claims_.find(spare.party.id);
    spare.is_taken = claim != claims_.end() && !claim->second.expired();
  }
  return layout;
}

Mender::Claim Mender::claim(const std::vector<topology::Party>& spares) {
  Claim claim = std::make_shared<const bool>();
  for (const topology::Party& spare : spares) claims_[spare.id] = claim;
  return claim;
}

bool Mender::has_claims() {
  std::erase_if(claims_, [](const auto& claim) { return claim.second.expired(); });
  return !claims_.empty();
}

void Mender::tick() {
  timer_.after(std::max(kShortestPass, kPassPerGroup * std::ssize(fleet_.topology().groups)), [this] { tick(); });
  if (!fleet_.known()) return;
  const FleetState state = hooks_.state();
  // Without a quorum nobody can say what is down.
  state.stale_reason ? void(timeline_ = {}) : timeline_.note(state, loop_.now());
  Mending mending = decide_mending(state, timeline_, policy_, loop_.wall());
  if (outlook_.wide_outage && !mending.outlook.wide_outage) {
    // Hosts come back one by one, so the last of them get their whole delay again.
    timeline_ = {};
    mending = {};
  }
  if (std::exchange(outlook_, mending.outlook) != mending.outlook) hooks_.on_outlook_changed();
  std::erase_if(discards_, [now = loop_.now()](const auto& entry) { return entry.second <= now; });
  for (const control::ObservedSpare& spare : mending.discards) discard(spare);
  if (!has_claims() && mending.job && !is_proposing_) start(*std::move(mending.job));
}

void Mender::start(topology::Job job) {
  job.id = jobs_.new_id();
  const std::string summary = topology::placement_summary(job);
  is_proposing_ = true;
  fleet_.propose(proposal_to_start(fleet_.topology(), std::move(job)),
                 [this, summary](const topology::Verdict& verdict) {
                   is_proposing_ = false;
                   if (verdict) return log::info("Started a job: {}.", summary);
                   log::debug("Could not start a job ({}): {}", summary, verdict.error().reason);
                 });
}

void Mender::discard(const control::ObservedSpare& spare) {
  if (!discards_.emplace(spare.status.node, loop_.now() + kDiscardRest).second) return;
  links_.send(spare.address, discard_command(spare.status),
              [address = net::to_string(spare.address)](const Result<resp::Value>& reply) {
                if (reply) return log::info("The spare {} has discarded its old copy of a healthy group.", address);
                log::debug("The spare {} did not discard its old copy: {}", address, reply.error().message);
              });
}

}  // namespace redoubt::clusterd::placement
