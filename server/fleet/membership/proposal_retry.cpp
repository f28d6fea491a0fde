#include "server/fleet/membership/proposal_retry.h"

#include "server/fleet/membership/heartbeat.h"

namespace redoubt::server {
namespace {

// Clients may be waiting for the change, so a sentinel that hangs is asked again even before its patience has run out.
constexpr Millis kLongestRetryPause{500};

}  // namespace

ProposalRetry::ProposalRetry(net::Scheduler& scheduler, Heartbeat& heartbeat, topology::Change change,
                             ProposalPace pace)
    : heartbeat_(heartbeat), change_(std::move(change)), pace_(pace), retry_(std::make_shared<net::Timer>(scheduler)) {
  ask();
}

void ProposalRetry::ask() {
  retry_->after(kLongestRetryPause, [this] { ask(); });
  heartbeat_.propose(change_, pace_.patience, [this, weak = std::weak_ptr(retry_)](const auto& refusal) {
    const auto retry = weak.lock();
    if (!retry) return;
    const bool unanswered = refusal && refusal->kind == topology::Refusal::Kind::kUnavailable;
    retry->after(unanswered ? pace_.pause_after_no_answer : pace_.pause_after_answer, [this] { ask(); });
  });
}

}  // namespace redoubt::server
