#include "server/protocol/primary_term.h"

#include <algorithm>
#include <utility>

#include "common/base/check.h"

namespace redoubt::server {

using namespace topology;

namespace {

constexpr Seconds kRenewLeasesFor{5};  // After the last read.

bool same(const AddInSync& a, const AddInSync& b) { return a.revision == b.revision && a.member == b.member; }
bool same(const DropInSync& a, const DropInSync& b) { return a.revision == b.revision && a.node == b.node; }
bool same(const CompleteSwitchover& a, const CompleteSwitchover& b) { return a.id == b.id; }
bool same(const auto&, const auto&) { return false; }

}  // namespace

PrimaryTerm::PrimaryTerm(const NodeView& view, Stream& stream, Instant now, Instant serves_from)
    : stream_(&stream), fence_(now), last_tick_(now), serves_from_(serves_from), serving_(now >= serves_from) {
  on_view(view, now);
}

void PrimaryTerm::on_view(const NodeView& view, Instant now) {
  REDOUBT_CHECK(view.group.has_value());
  REDOUBT_CHECK(!view_.group || (view.group->epoch == group().epoch && view.group->primary == group().primary));
  // What a target confirmed before its switchover does not show that it is still alive.
  if (view_.group && view.group->switchover != group().switchover) {
    last_marker_.reset();
    switchover_seen_ = now;
  }
  view_ = view;
  lease_length_ = lease_length(group());
  if (!group().switchover || group().switchover->id != completing_) completing_.reset();
  wait_set_.see(group());

  std::erase_if(replicas_, [&](const Replica& replica) {
    const Node* node = group().find(replica.member.node);
    return node == nullptr || node->run != replica.member.run;
  });
  for (const Node& node : group().nodes) {
    if (node.id == group().primary.node || find(node.member()) != nullptr) continue;
    replicas_.push_back({node.member(), now});
    wait_set_.forget_confirmations(node.member());  // It may have been listed before, and have lost its link since.
  }
  for (const WaitSet::Entry& entry : std::vector(wait_set_.entries())) {
    if (find(entry.member) == nullptr) wait_set_.set_wanted(entry.member, false);
  }
  // A change of durability raises the revision, so no add that was under way can still take effect.
  if (!group().is_sync()) wait_set_ = {};

  if (!holds_output() || has_enough_holders()) {
    short_of_holders_since_.reset();
  } else if (!short_of_holders_since_) {
    short_of_holders_since_ = now;
  }
  if (!completing_ && !pending_.empty() && !pending_.back().marker) {
    const ReplOffset marker = mark();
    for (Pending& batch : pending_) batch.marker = batch.marker.value_or(marker);
  }
  for (Replica& replica : replicas_) consider_adding(replica, now);
  writable_until_ = fence_.writable_until(view_);
  decide(now);
}

Micros PrimaryTerm::tick_period() const {
  return std::clamp<Micros>(group().settings.down_after / 10, Millis(5), Millis(100));
}

std::optional<Micros> PrimaryTerm::quick_tick(Instant now) const {
  if (!serving_) return serves_from_ - now;
  if (!pending_.empty() || wants_leases_) return kQuickTick;
  if (now < renews_until_ && lease_length_ > Millis(0)) return std::max<Micros>(next_renewal_ - now, Millis(1));
  return std::nullopt;
}

void PrimaryTerm::on_tick(Instant now) {
  judge_replicas(now);
  serving_ = serving_ || now >= serves_from_;
  keep_stream_moving(now);
  decide(now);
}

void PrimaryTerm::keep_stream_moving(Instant now) {
  if (std::exchange(wants_leases_, false)) renews_until_ = now + kRenewLeasesFor;
  const bool renews = now < renews_until_ && now >= next_renewal_ && lease_length_ > Millis(0);
  if (renews) next_renewal_ = now + Micros(lease_length_) / 4;
  // TCP repeats a lost packet at once if a later one gets through, and otherwise only after 200 ms.
  const Micros waited = pending_.empty() ? Micros::zero() : now - pending_.front().ended;
  const bool nudges = group().is_adaptive() && waited >= kQuickTick / 2 + 2 * round_trip() && now >= next_nudge_;
  if (nudges) next_nudge_ = now + std::min<Micros>(waited / 2, group().settings.down_after);
  if (pending_.empty()) next_nudge_ = {};
  if ((renews || nudges) && holds_output() && !is_switching_over() && !wait_set_.entries().empty()) mark();
}

bool PrimaryTerm::has_leases(BootTime now) {
  if (lease_length_ == Millis(0) || is_switching_over() || !serving_) return false;
  wants_leases_ = true;
  return std::ranges::all_of(wait_set_.entries(),
                             [&](const WaitSet::Entry& entry) { return leases_.is_running(entry.member, now); });
}

PrimaryTerm::Admission PrimaryTerm::admit(Access access, Instant now) {
  if (is_switching_over() || !serving_) return Admission::kWait;
  if (access == Access::kRead) return Admission::kRun;
  if (!group().is_sync()) {
    if (now > writable_until_) writable_until_ = fence_.writable_until(view_);
    return now > writable_until_ ? Admission::kFenced : Admission::kRun;
  }
  if (short_of_holders_since_) return has_waited_for_holders(now) ? Admission::kTooFewHolders : Admission::kWait;
  if (!writing_since_) writing_since_ = now;
  return Admission::kRun;
}

void PrimaryTerm::on_batch_end(Batch batch, Instant now) {
  REDOUBT_CHECK(batch > (pending_.empty() ? released_ : pending_.back().batch));
  const std::optional<Instant> writing_since = std::exchange(writing_since_, std::nullopt);
  Pending& pending = pending_.emplace_back(Pending{
      .batch = batch, .wrote = writing_since.has_value(), .work = now - writing_since.value_or(now), .ended = now});
  if (!holds_output() || wait_set_.entries().empty()) {
    pending.marker = stream_->end();
  } else if (!completing_) {
    pending.marker = mark();
  }
  decide(now);
}

void PrimaryTerm::on_confirmation(const Confirmation& confirmation, Instant now) {
  Replica* replica = find(confirmation.member);
  const ReplOffset end = stream_->end();
  if (replica == nullptr || confirmation.epoch != group().epoch || confirmation.offset > end) return;
  if (!group().is_sync()) fence_.heard(replica->member.node, now);
  if (confirmation.offset <= replica->confirmed && confirmation.offset != end) return;

  replica->confirmed = confirmation.offset;
  replica->progressed = now;
  replica->streaming = replica->linked = true;
  if (confirmation.lease > Millis(0)) leases_.on_grant(replica->member, confirmation.offset, confirmation.lease);
  wait_set_.confirm(replica->member, replica->confirmed);
  replica->too_slow = replica->too_slow && wait_set_.contains(replica->member.node) && may_drop_quickly(*replica);
  if (!replica->responsive && !replica->too_slow && !replica->is_overdue(now)) {
    replica->responsive = true;
    wait_set_.set_wanted(replica->member, true);
  }
  consider_adding(*replica, now);
  decide(now);
}

void PrimaryTerm::on_reading(const Member& member, ReplOffset received, Instant now) {
  Replica* replica = find(member);
  if (replica != nullptr && std::exchange(replica->received, received) < received) replica->progressed = now;
}

void PrimaryTerm::on_replica_lost(const Member& member, Instant now) {
  Replica* replica = find(member);
  if (replica == nullptr) return;
  replica->confirmed = {};
  replica->target.reset();
  replica->streaming = replica->linked = false;
  wait_set_.forget_confirmations(member);
  // One that is still heard is alive, and will dial again in a moment.
  if (replica->contact.state != Contact::State::kHeard || !group().is_in_sync(member)) {
    give_up_on(*replica, "its link closed");
  }
  decide(now);
}

void PrimaryTerm::on_contacts(std::span<const Contact> contacts, Instant now) {
  for (const Contact& contact : contacts) {
    Replica* replica = find(contact.member);
    if (replica == nullptr) continue;
    replica->contact = contact;
    if (contact.state == Contact::State::kClosed && !replica->linked) give_up_on(*replica, "its link closed");
  }
  decide(now);
}

void PrimaryTerm::on_sentinel_heard(const SentinelId& sentinel, Instant when) { fence_.heard(sentinel, when); }

bool PrimaryTerm::prepare_full_copy(const NodeId& node, Instant now) {
  for (Replica& replica : replicas_) {
    if (replica.member.node != node) continue;
    give_up_on(replica, "it needs a full copy");
    on_replica_lost(replica.member, now);
  }
  return !wait_set_.contains(node);
}

ReplOffset PrimaryTerm::write_barrier() { return completing_ ? ReplOffset{number(stream_->end()) + 1} : mark(); }

bool PrimaryTerm::has_passed(ReplOffset barrier) const {
  if (barrier > stream_->end() || !serving_) return false;
  if (group().is_sync()) return has_enough_holders() && wait_set_.all_confirmed(barrier);
  return std::ranges::all_of(
      replicas_, [&](const Replica& replica) { return !replica.streaming || replica.confirmed >= barrier; });
}

bool PrimaryTerm::is_confirmed(Instant now) const {
  if (!group().is_sync()) return now <= fence_.writable_until(view_);
  return serving_ && std::ranges::all_of(wait_set_.entries(), [&](const WaitSet::Entry& entry) {
           const Replica* replica = find(entry.member);
           return entry.wanted && (replica == nullptr || !replica->contact.is_missed() || may_drop_quickly(*replica));
         });
}

Micros PrimaryTerm::round_trip() const {
  Micros longest{};
  for (const Replica& replica : replicas_) {
    if (wait_set_.contains(replica.member.node)) longest = std::max(longest, replica.contact.round_trip);
  }
  return longest;
}

PrimaryTerm::Replica* PrimaryTerm::find(const Member& member) {
  return const_cast<Replica*>(std::as_const(*this).find(member));
}

const PrimaryTerm::Replica* PrimaryTerm::find(const Member& member) const {
  const auto found = std::ranges::find(replicas_, member, &Replica::member);
  return found == replicas_.end() ? nullptr : &*found;
}

bool PrimaryTerm::has_waited_for_holders(Instant now) const {
  return short_of_holders_since_ && now - *short_of_holders_since_ >= group().settings.down_after;
}

// An outside source's stream must reach the replicas byte for byte, so it takes no markers. No reply depends on them.
ReplOffset PrimaryTerm::mark() {
  last_marker_ = group().source ? stream_->end() : stream_->write_marker();
  if (lease_length_ > Millis(0)) leases_.on_marker(*last_marker_, stream_->since_boot());
  return *last_marker_;
}

void PrimaryTerm::release(Instant now) {
  for (; !pending_.empty(); pending_.pop_front()) {
    const Pending& oldest = pending_.front();
    if (holds_output()) {
      if (!oldest.marker || !wait_set_.all_confirmed(*oldest.marker)) return;
      if (oldest.wrote && !has_enough_holders()) {
        if (!has_waited_for_holders(now)) return;
        abandoned_ = oldest.batch;
      }
    }
    released_ = oldest.batch;
  }
}

bool PrimaryTerm::is_ready_to_switch() {
  const Replica* target = find(group().switchover->target);
  if (target == nullptr || !target->streaming) return false;
  if (group().source) return target->progressed > switchover_seen_;
  const ReplOffset last = last_marker_ == stream_->end() ? *last_marker_ : mark();
  // Waiting for every reply to leave means that no client is left to wonder whether its write ran.
  return target->confirmed >= last && pending_.empty() && !writing_since_ && !stream_->has_more();
}

void PrimaryTerm::decide(Instant now) {
  release(now);
  if (is_switching_over() && !completing_ && is_ready_to_switch()) completing_ = group().switchover->id;

  std::optional<Request> next;
  if (completing_) {
    next = CompleteSwitchover{group().name, *completing_};
  } else if (std::optional<WaitSet::Request> change = wait_set_.next_request(group())) {
    std::visit([&](auto& held) { next = std::move(held); }, *change);
  }
  if (!next && !request_) return;
  if (next && request_ && std::visit([](const auto& a, const auto& b) { return same(a, b); }, *next, *request_)) return;
  request_ = std::move(next);
  if (auto* drop = request_ ? std::get_if<DropInSync>(&*request_) : nullptr) {
    const auto replica = std::ranges::find(replicas_, drop->node, [](const Replica& each) { return each.member.node; });
    if (replica != replicas_.end() && !replica->fault.empty()) drop->reason = replica->fault;
  }
  ++request_number_;
}

}  // namespace redoubt::server
