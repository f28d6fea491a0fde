#include "server/fleet/membership/primary_driver.h"

#include "common/base/log.h"
#include "server/data/keyspace/context.h"
#include "server/durability/replication/replication.h"
#include "server/engine/clients.h"
#include "server/engine/dispatcher.h"
#include "server/engine/info.h"
#include "server/features/pubsub/outbox.h"

namespace redoubt::server {

using Admission = PrimaryTerm::Admission;
using topology::number;

namespace {

constexpr Seconds kIdleAfter{1};
// Replies may be waiting for the change. Requests are conditional, so asking two sentinels is harmless.
constexpr ProposalPace kTermPace{
    .patience = Millis(100), .pause_after_answer = Millis(100), .pause_after_no_answer = Millis(10)};

}  // namespace

PrimaryDriver::PrimaryDriver(const Services& services, const topology::NodeView& view, Instant serves_from)
    : services_(services),
      term_(view, *this, now(), serves_from),
      ticker_(services.scheduler),
      quick_ticker_(services.scheduler) {
  follow_term(view);
}

void PrimaryDriver::depose() {
  set_idle(false);
  leased_reads_.reset();
  services_.clients.close_all();
  services_.outbox.drop_unreleased();
  services_.outbox.holds_messages = false;
  services_.output_hold.remove(*this);
  set_paused(false);
}

void PrimaryDriver::on_view(const topology::NodeView& view) {
  term_.on_view(view, now());
  follow_term(view);
}

void PrimaryDriver::follow_term(const topology::NodeView& view) {
  sentinels_read_drops_ = view.format > topology::kFirstFormat;
  term_.on_contacts(services_.heartbeat.contacts(), now());
  services_.outbox.holds_messages = term_.holds_output();
  term_.holds_output() ? services_.output_hold.add(*this) : services_.output_hold.remove(*this);
  if (lease_length(*view.group) == Millis(0)) {
    leased_reads_.reset();
  } else if (!leased_reads_) {
    leased_reads_.emplace(services_.dispatcher, services_.effects, services_.output_hold, [this] {
      const bool has_leases = term_.has_leases(since_boot());
      tick_soon_if_due();
      return has_leases;
    });
  }
  set_paused(term_.is_switching_over());
  if (std::exchange(tick_period_, term_.tick_period()) != term_.tick_period()) {
    ticker_.every(tick_period_, [this] { tick(); });
  }
  act();
  has_postponed_ = false;
  services_.dispatcher.reconsider();
}

void PrimaryDriver::set_idle(bool idle) {
  if (std::exchange(idle_, idle) != idle) services_.heartbeat.set_idle(idle);
}

void PrimaryDriver::set_paused(bool paused) {
  if (std::exchange(paused_, paused) != paused) services_.keyspace.write_pauses += paused ? 1 : -1;
}

void PrimaryDriver::post(std::function<void()> task) {
  services_.scheduler.post([alive = std::weak_ptr(alive_), task = std::move(task)] {
    if (!alive.expired()) task();
  });
}

Verdict PrimaryDriver::admit(const Request& request) {
  Admission admission = script_writes_;
  if (request.client.origin != Origin::kScript) {
    const auto access = request.may_write() ? PrimaryTerm::Access::kWrite : PrimaryTerm::Access::kRead;
    admission = term_.admit(access, services_.dispatcher.now());
    if (admission == Admission::kFenced) {
      hear_sentinels();
      admission = term_.admit(access, services_.dispatcher.now());
    }
    // The term now expects a batch, even if the command is only queued or a later gate stops it.
    if (access == PrimaryTerm::Access::kWrite && admission == Admission::kRun) services_.output_hold.open_ticket();
    // Other clients reach this gate during a long script too, and must not change what that script was told.
    if (!services_.dispatcher.busy()) script_writes_ = admission;
  }
  if (admission == Admission::kWait) {
    has_postponed_ = true;
    return Verdict::postpone();
  }
  if (admission == Admission::kRun || !request.is_refused_with_writes()) return Verdict::admit();
  if (admission == Admission::kTooFewHolders) return Verdict::refuse({"NOREPLICAS Not enough good replicas to write."});
  return Verdict::refuse({"NOREPLICAS This primary has lost touch with its sentinels and replicas."});
}

void PrimaryDriver::on_batch(const Batch& batch) {
  ++(batch.wrote ? write_batches_ : read_only_batches_);
  last_batch_ = now();
  set_idle(false);
  term_.on_batch_end(PrimaryTerm::Batch{number(batch.ticket)}, last_batch_);
  act();
}

void PrimaryDriver::on_confirmation(const Confirmation& confirmation) {
  term_.on_confirmation(confirmation, now());
  act();
}

void PrimaryDriver::on_reading(const topology::Member& member, topology::ReplOffset received) {
  term_.on_reading(member, received, now());
}

void PrimaryDriver::on_replica_lost(const topology::Member& member) {
  term_.on_replica_lost(member, now());
  post([this] { act(); });
}

void PrimaryDriver::on_contacts_changed() { tick(); }

bool PrimaryDriver::prepare_full_copy(const topology::NodeId& node) {
  post([this] { act(); });
  return term_.prepare_full_copy(node, now());
}

void PrimaryDriver::when_replicated(std::function<void(topology::Position)> done) {
  // The caller may be a command, whose effects reach the stream only when it ends.
  post([this, done = std::move(done)] {
    barriers_.push_back({term_.write_barrier(), done});
    act();
  });
}

bool PrimaryDriver::has_more() { return !services_.outbox.empty(); }
topology::ReplOffset PrimaryDriver::end() { return services_.replication.stream().end(); }
topology::ReplOffset PrimaryDriver::write_marker() {
  marker_unsent_ = true;
  return services_.replication.stream().write_ping();
}

void PrimaryDriver::tick() {
  const bool was_serving = term_.is_serving();
  hear_sentinels();
  term_.on_contacts(services_.heartbeat.contacts(), now());
  term_.on_tick(now());
  set_idle(now() - last_batch_ > kIdleAfter && !term_.quick_tick(now()));
  act();
  if (term_.is_serving() != was_serving) {
    services_.replication.feeds().reconsider();
    services_.status_changed();
  }
  if (std::exchange(has_postponed_, false)) services_.dispatcher.reconsider();
}

void PrimaryDriver::tick_soon_if_due() {
  if (quick_ticker_.pending()) return;
  if (const std::optional<Micros> delay = term_.quick_tick(now())) quick_ticker_.after(*delay, [this] { tick(); });
}

void PrimaryDriver::hear_sentinels() {
  for (const auto& [sentinel, when] : services_.heartbeat.last_heard()) term_.on_sentinel_heard(sentinel, when);
}

void PrimaryDriver::act() {
  if (std::exchange(marker_unsent_, false)) services_.replication.feeds().flush();
  if (std::exchange(abandoned_, term_.abandoned()) != term_.abandoned()) {
    log::warn("closing the clients whose writes too few nodes hold");
    services_.output_hold.close_writers(Ticket{number(abandoned_)});
  }
  services_.output_hold.confirm(*this, Ticket{number(term_.released())});
  if (request_sent_ != term_.request_number()) send_request();
  for (; !barriers_.empty() && term_.has_passed(barriers_.front().offset); barriers_.pop_front()) {
    const topology::Position position{services_.replication.stream().epoch(), barriers_.front().offset};
    post([done = std::move(barriers_.front().done), position] { done(position); });
  }
  tick_soon_if_due();
}

void PrimaryDriver::send_request() {
  request_sent_ = term_.request_number();
  request_.reset();
  const auto* drop = term_.request() ? std::get_if<topology::DropInSync>(&*term_.request()) : nullptr;
  const auto asked = drop != nullptr && sentinels_read_drops_ ? std::optional(*drop) : std::nullopt;
  if (std::exchange(asked_drop_, asked) != asked) services_.status_changed();
  if (!term_.request() || asked) return;
  auto change = std::visit([](const auto& request) { return topology::Change(request); }, *term_.request());
  request_.emplace(services_.scheduler, services_.heartbeat, std::move(change), kTermPace);
}

void PrimaryDriver::write_info(InfoWriter& info) const {
  info.field("awaited_replicas", term_.wait_set().entries().size());
  info.field("replica_round_trip_usec", term_.round_trip().count());
  info.field("leased_reads", leased_reads_ ? leased_reads_->answered() : 0);
  info.field("read_only_batches", read_only_batches_);
  info.field("write_batches", write_batches_);
}

}  // namespace redoubt::server
