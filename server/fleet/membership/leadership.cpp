#include "server/fleet/membership/leadership.h"

#include "common/base/log.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/replication.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/features/pubsub/outbox.h"

namespace redoubt::server {

using Admission = PrimaryTerm::Admission;
using topology::number;

namespace {

// How long one sentinel gets before the next is asked too. Requests are conditional, so asking twice is harmless.
constexpr Millis kRequestPatience{100};
constexpr Millis kResendPause{10};

}  // namespace

Leadership::Leadership(Server& server, Replication& replication, Heartbeat& heartbeat, const topology::NodeView& view)
    : server_(server),
      replication_(replication),
      heartbeat_(heartbeat),
      term_(view, *this, monotonic_now()),
      ticker_(server.loop()),
      resend_(server.loop()) {
  adopt(view);
}

Leadership::~Leadership() {
  server_.clients().close_all();
  server_.get<Outbox>().drop_unreleased();
  server_.get<Outbox>().holds_messages = false;
  server_.output_hold().remove(*this);
  set_paused(false);
}

void Leadership::on_view(const topology::NodeView& view) {
  term_.on_view(view, monotonic_now());
  adopt(view);
}

void Leadership::adopt(const topology::NodeView& view) {
  voters_ = view.voters;
  server_.get<Outbox>().holds_messages = term_.holds_output();
  term_.holds_output() ? server_.output_hold().add(*this) : server_.output_hold().remove(*this);
  set_paused(term_.is_switching_over());
  if (std::exchange(tick_period_, term_.tick_period()) != term_.tick_period()) {
    ticker_.every(tick_period_, [this] { tick(); });
  }
  act();
  has_postponed_ = false;
  server_.dispatcher().reconsider();
}

void Leadership::set_paused(bool paused) {
  if (std::exchange(paused_, paused) != paused) server_.keyspace().write_pauses += paused ? 1 : -1;
}

void Leadership::when_idle(std::function<void()> task) {
  server_.dispatcher().when_idle([alive = std::weak_ptr(alive_), task = std::move(task)] {
    if (!alive.expired()) task();
  });
}

Verdict Leadership::admit(const Request& request) {
  Admission admission = script_writes_;
  if (request.client.origin != Origin::kScript) {
    const auto access = request.may_write() ? PrimaryTerm::Access::kWrite : PrimaryTerm::Access::kRead;
    admission = term_.admit(access, server_.dispatcher().now());
    if (admission == Admission::kFenced) {
      hear_sentinels();
      admission = term_.admit(access, server_.dispatcher().now());
    }
    // The term now expects a batch, even if the command is only queued or a later gate stops it.
    if (access == PrimaryTerm::Access::kWrite && admission == Admission::kRun) server_.output_hold().open_ticket();
    if (!server_.dispatcher().busy()) script_writes_ = admission;
  }
  if (admission == Admission::kWait) {
    has_postponed_ = true;
    return Verdict::postpone();
  }
  if (admission == Admission::kRun || !request.has(Flag::kWrite)) return Verdict::admit();
  if (admission == Admission::kTooFewHolders) return Verdict::refuse({"NOREPLICAS Not enough good replicas to write."});
  return Verdict::refuse({"NOREPLICAS This primary has lost touch with its sentinels and replicas."});
}

void Leadership::on_batch(const Batch& batch) {
  term_.on_batch_end(PrimaryTerm::Batch{number(batch.ticket)}, monotonic_now());
  act();
}

void Leadership::on_confirmation(const Confirmation& confirmation) {
  term_.on_confirmation(confirmation, monotonic_now());
  act();
}

void Leadership::on_reading(const topology::Member& member, topology::ReplOffset received) {
  term_.on_reading(member, received, monotonic_now());
}

void Leadership::on_replica_lost(const topology::Member& member) {
  term_.on_replica_lost(member, monotonic_now());
  when_idle([this] { act(); });
}

bool Leadership::prepare_full_copy(const topology::NodeId& node) {
  when_idle([this] { act(); });
  return term_.prepare_full_copy(node, monotonic_now());
}

void Leadership::when_replicated(std::function<void(topology::Position)> done) {
  // The caller may be a command, whose effects reach the stream only when it ends.
  when_idle([this, done = std::move(done)] {
    barriers_.push_back({term_.write_barrier(), done});
    act();
  });
}

bool Leadership::has_more() { return !server_.get<Outbox>().empty(); }
topology::ReplOffset Leadership::end() { return replication_.stream().end(); }
topology::ReplOffset Leadership::write_marker() {
  marker_unsent_ = true;
  return replication_.stream().write_ping();
}

void Leadership::tick() {
  if (server_.dispatcher().busy()) return;
  hear_sentinels();
  term_.on_tick(monotonic_now());
  act();
  if (std::exchange(has_postponed_, false)) server_.dispatcher().reconsider();
}

void Leadership::hear_sentinels() {
  for (const auto& [sentinel, when] : heartbeat_.last_heard()) term_.on_sentinel_heard(sentinel, when);
}

void Leadership::act() {
  if (std::exchange(marker_unsent_, false)) replication_.feeds().flush();
  if (std::exchange(abandoned_, term_.abandoned()) != term_.abandoned()) {
    log::warn("closing the clients whose writes too few nodes hold");
    server_.output_hold().close_writers(Ticket{number(abandoned_)});
  }
  server_.output_hold().confirm(*this, Ticket{number(term_.released())});
  if (request_sent_ != term_.request_number()) send_request();
  for (; !barriers_.empty() && term_.has_passed(barriers_.front().offset); barriers_.pop_front()) {
    const topology::Position position{replication_.stream().epoch(), barriers_.front().offset};
    when_idle([done = std::move(barriers_.front().done), position] { done(position); });
  }
}

void Leadership::send_request() {
  request_sent_ = term_.request_number();
  resend_.cancel();
  if (!term_.request()) return;
  auto change = std::visit([](const auto& request) { return topology::Change(request); }, *term_.request());
  heartbeat_.propose(std::move(change), voters_, kRequestPatience,
                     [this, alive = std::weak_ptr(alive_), sent = request_sent_](const auto& refusal) {
                       if (alive.expired() || sent != request_sent_) return;
                       const bool unanswered = refusal && refusal->kind == topology::Refusal::Kind::kUnavailable;
                       resend_.after(unanswered ? kResendPause : kRequestPatience, [this] { send_request(); });
                     });
}

}  // namespace redoubt::server
