#include "server/protocol/proposal_retry.h"

#include "server/fleet/membership/fleet.h"

namespace redoubt::server {

namespace {

constexpr Millis kRetryAfterAnswer{20};
// A sentinel that hangs must not prolong a hold: the request is harmless to repeat.
constexpr Millis kRetryAfterSilence{500};

}  // namespace

ProposalRetry::ProposalRetry(net::EventLoop& loop, Fleet& fleet, topology::Change change)
    : fleet_(fleet), change_(std::move(change)), retry_(std::make_shared<net::Timer>(loop)) {
  ask();
}

void ProposalRetry::ask() {
  retry_->after(kRetryAfterSilence, [this] { ask(); });
  fleet_.propose(change_, [this, weak = std::weak_ptr(retry_)](const auto&) {
    if (const auto retry = weak.lock()) retry->after(kRetryAfterAnswer, [this] { ask(); });
  });
}

}  // namespace redoubt::server
