#include "server/fleet/membership/handover.h"

#include "common/base/log.h"
#include "server/durability/replication/replication.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {

namespace {

constexpr Millis kPeriod{100};

void warn_of(std::string_view obstacle) { log::warn("stopping without a handover: {}", obstacle); }

}  // namespace

Handover::Handover(net::Scheduler& scheduler, Shutdown& shutdown, Replication& replication, Heartbeat& heartbeat,
                   Membership& membership)
    : scheduler_(scheduler),
      replication_(replication),
      heartbeat_(heartbeat),
      membership_(membership),
      timer_(scheduler) {
  shutdown.prelude = this;
  membership.on_view([this](const topology::NodeView&) {
    if (attempt_ && !membership_.role().is_primary()) step();
  });
}

Millis Handover::timeout() const { return Seconds(replication_.options.shutdown_timeout_seconds); }

bool Handover::begin(std::function<void()> done) {
  if (!membership_.role().is_primary() || timeout() == Millis(0)) return false;
  const topology::Group& group = *membership_.group();
  if (group.nodes.size() == 1) return false;
  if (const auto obstacle = obstacle_to_handover(group)) {
    warn_of(*obstacle);
    return false;
  }
  log::info("handing over before stopping");
  attempt_.emplace(scheduler_.now());
  done_ = std::move(done);
  timer_.after(Micros(0), [this] { step(); });
  return true;
}

void Handover::cancel() {
  attempt_.reset();
  timer_.cancel();
}

void Handover::step() {
  if (!membership_.role().is_primary()) return end();
  timer_.after(kPeriod, [this] { step(); });
  HandoverAttempt::Step next = attempt_->on_tick(*membership_.view(), replicas(), timeout(), scheduler_.now());
  if (next.give_up) {
    warn_of(*next.give_up);
    return end();
  }
  if (!next.propose) return;
  heartbeat_.propose(std::move(*next.propose), ProposalPace().patience, [this](const auto& refusal) {
    if (attempt_) attempt_->on_answer(refusal);
  });
}

std::vector<HandoverAttempt::Replica> Handover::replicas() const {
  std::vector<HandoverAttempt::Replica> found;
  replication_.feeds().for_each([&](const ReplicaFeed& feed) {
    if (feed.request.member)
      found.push_back({feed.request.member->node, feed.online(), feed.last_heard, feed.acknowledged});
  });
  return found;
}

// Posted, so that the node does not stop while a view is half applied.
void Handover::end() {
  scheduler_.post(std::move(done_));
  cancel();
}

}  // namespace redoubt::server
