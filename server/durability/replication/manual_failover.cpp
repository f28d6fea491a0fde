#include "server/durability/replication/manual_failover.h"

#include "common/base/log.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/replication.h"
#include "server/engine/dispatcher.h"

namespace redoubt::server {

ManualFailover::ManualFailover(net::Scheduler& scheduler, KeyspaceContext& keyspace, Dispatcher& dispatcher,
                               Replication& replication)
    : scheduler_(scheduler),
      keyspace_(keyspace),
      dispatcher_(dispatcher),
      replication_(replication),
      deadline_(scheduler) {
  enabled = false;
  dispatcher.add_gate(GateOrder::kRole, *this);
  replication.feeds().acknowledged.connect([this](const ReplicaFeed&, Argv) { step_soon(); });
  replication.link_changed.connect([this] { step_soon(); });
}

Status ManualFailover::begin(Plan plan) {
  const ReplicaFeeds& feeds = replication_.feeds();
  if (active()) return error("ERR FAILOVER already in progress.");
  if (!replication_.is_primary()) return error("ERR FAILOVER is not valid when server is a replica.");
  if (feeds.empty()) return error("ERR FAILOVER requires connected replicas.");
  if (plan.force && (!plan.timeout || !plan.target)) {
    return error("ERR FAILOVER with force option requires both a timeout and target HOST and IP.");
  }
  if (plan.target) {
    const auto is_target = [&](const ReplicaFeed& feed) { return feed.request.address == *plan.target; };
    if (feeds.count(is_target) == 0) return error("ERR FAILOVER target HOST and PORT is not a replica.");
    if (feeds.count([&](const ReplicaFeed& feed) { return is_target(feed) && feed.online(); }) == 0) {
      return error("ERR FAILOVER target replica is not online.");
    }
  }
  plan_ = std::move(plan);
  state_ = State::kCatchingUp;
  enabled = true;
  overdue_ = false;
  ++keyspace_.write_pauses;
  if (plan_.timeout) {
    deadline_.after(*plan_.timeout, [this] {
      overdue_ = true;
      step_soon();
    });
  }
  step_soon();
  return {};
}

void ManualFailover::abort(std::string_view reason) {
  if (!active()) return;
  log::warn("FAILOVER was aborted: {}", reason);
  if (state_ == State::kHandingOver) replication_.lead();
  end();
}

std::string_view ManualFailover::state_name() const {
  if (state_ == State::kNone) return "no-failover";
  return state_ == State::kCatchingUp ? "waiting-for-sync" : "failover-in-progress";
}

Verdict ManualFailover::admit(const Request& request) {
  return request.may_write() ? Verdict::postpone() : Verdict::admit();
}

void ManualFailover::step_soon() {
  if (active()) scheduler_.post([this] { step(); });
}

void ManualFailover::step() {
  if (state_ == State::kHandingOver) {
    const PrimaryLink& link = *replication_.link();
    if (!link.target().take_over) return end();
    if (!link.last_error().empty()) abort(std::string(link.last_error()));
  }
  if (state_ != State::kCatchingUp) return;
  std::optional<net::Address> ready;
  replication_.feeds().for_each([&](const ReplicaFeed& feed) {
    const bool has_everything = feed.online() && feed.acknowledged == replication_.stream().end();
    if (has_everything && plan_.target.value_or(feed.request.address) == feed.request.address)
      ready = feed.request.address;
  });
  if (ready) return hand_over(*ready);
  if (overdue_) plan_.force ? hand_over(*plan_.target) : abort("no replica caught up in time");
}

void ManualFailover::hand_over(const net::Address& target) {
  state_ = State::kHandingOver;
  replication_.follow({.address = target, .take_over = true});
}

void ManualFailover::end() {
  state_ = State::kNone;
  enabled = false;
  deadline_.cancel();
  --keyspace_.write_pauses;
  dispatcher_.reconsider();
}

}  // namespace redoubt::server
