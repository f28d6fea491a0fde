#include "server/protocol/primary_term.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "common/base/check.h"

namespace redoubt::server {

using namespace topology;

namespace {

// A replica that takes this much in a microsecond, 10 MB/s, is not slow, however large the writes are.
constexpr std::uint64_t kFairBytes = 10;
// These three are multiples of down_after.
constexpr int kShortestProbation = 4;
constexpr int kLongestProbation = 32;
constexpr int kDropMemory = 60;

bool same(const AddInSync& a, const AddInSync& b) { return a.revision == b.revision && a.member == b.member; }
bool same(const DropInSync& a, const DropInSync& b) { return a.revision == b.revision && a.node == b.node; }
bool same(const CompleteSwitchover& a, const CompleteSwitchover& b) { return a.id == b.id; }
bool same(const auto&, const auto&) { return false; }

}  // namespace

PrimaryTerm::PrimaryTerm(const NodeView& view, Stream& stream, Instant now)
    : stream_(&stream), fence_(now), last_tick_(now) {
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

void PrimaryTerm::on_tick(Instant now) {
  // Time during which this node was not listening says nothing about its replicas.
  const Micros stalled = stall_before(now);
  last_tick_ = now;
  if (batch_wrote_) batch_work_ += stalled;
  for (Replica& replica : replicas_) {
    replica.progressed = std::min(replica.progressed + stalled, now);
    if (replica.target) replica.target->due += stalled;
    set_target(replica, now);
    if (now - replica.progressed > patience_for(replica) || replica.is_overdue(now)) distrust(replica, now);
  }
  decide(now);
}

Micros PrimaryTerm::stall_before(Instant now) const {
  return std::max(now - last_tick_ - 2 * tick_period(), Micros::zero());
}

// A write that kept this node busy will keep its replicas busy too, and they say nothing meanwhile.
Micros PrimaryTerm::patience_for(const Replica& replica) const {
  Micros work = batch_work_;
  for (const Pending& batch : pending_) {
    if (batch.marker > replica.confirmed) work = std::max(work, batch.work);
  }
  return group().settings.down_after + 2 * work;
}

// How far replies could be released if the replica were dropped.
ReplOffset PrimaryTerm::held_without(const Replica& replica) {
  std::vector<ReplOffset> offsets{stream_->end()};
  for (const WaitSet::Entry& entry : wait_set_.entries()) {
    if (entry.recorded && entry.wanted && entry.member != replica.member) offsets.push_back(entry.confirmed);
  }
  std::ranges::sort(offsets, std::greater());
  return offsets.size() < group().min_in_sync() ? ReplOffset{} : offsets[group().min_in_sync() - 1];
}

void PrimaryTerm::set_target(Replica& replica, Instant now) {
  const ReplOffset held = holds_output() ? held_without(replica) : ReplOffset{};
  if (replica.target && (replica.confirmed >= replica.target->offset || replica.confirmed >= held)) {
    replica.target.reset();
  }
  if (replica.target || !replica.streaming || replica.confirmed >= held) return;
  const Micros transfer((number(held) - number(replica.confirmed)) / kFairBytes);
  replica.target = Target{held, now + patience_for(replica) + transfer};
}

void PrimaryTerm::distrust(Replica& replica, Instant now) {
  if (replica.responsive && wait_set_.contains(replica.member.node)) {
    const Micros unit = group().settings.down_after;
    const bool again = replica.dropped_at && now - *replica.dropped_at < replica.probation + kDropMemory * unit;
    replica.probation =
        again ? std::clamp(2 * replica.probation, kShortestProbation * unit, kLongestProbation * unit) : Micros::zero();
    replica.dropped_at = now;
  }
  replica.trusted_from = now + replica.probation;
  give_up_on(replica);
}

PrimaryTerm::Admission PrimaryTerm::admit(Access access, Instant now) {
  if (is_switching_over()) return Admission::kWait;
  if (access == Access::kRead) return Admission::kRun;
  if (!group().is_sync()) {
    if (now > writable_until_) writable_until_ = fence_.writable_until(view_);
    return now > writable_until_ ? Admission::kFenced : Admission::kRun;
  }
  if (short_of_holders_since_) return has_waited_for_holders(now) ? Admission::kTooFewHolders : Admission::kWait;
  batch_wrote_ = true;
  return Admission::kRun;
}

void PrimaryTerm::on_batch_end(Batch batch, Instant now) {
  REDOUBT_CHECK(batch > (pending_.empty() ? released_ : pending_.back().batch));
  Pending& pending = pending_.emplace_back(Pending{.batch = batch, .wrote = std::exchange(batch_wrote_, false)});
  if (pending.wrote) pending.work = std::exchange(batch_work_, {}) + stall_before(now);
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
  replica->streaming = true;
  wait_set_.confirm(replica->member, replica->confirmed);
  if (!replica->is_overdue(now) && !std::exchange(replica->responsive, true)) {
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
  wait_set_.forget_confirmations(member);
  give_up_on(*replica);
  decide(now);
}

void PrimaryTerm::on_sentinel_heard(const SentinelId& sentinel, Instant when) { fence_.heard(sentinel, when); }

bool PrimaryTerm::prepare_full_copy(const NodeId& node, Instant now) {
  for (const Replica& replica : replicas_) {
    if (replica.member.node == node) on_replica_lost(replica.member, now);
  }
  return !wait_set_.contains(node);
}

ReplOffset PrimaryTerm::write_barrier() { return completing_ ? ReplOffset{number(stream_->end()) + 1} : mark(); }

bool PrimaryTerm::has_passed(ReplOffset barrier) const {
  if (barrier > stream_->end()) return false;
  if (group().is_sync()) return has_enough_holders() && wait_set_.all_confirmed(barrier);
  return std::ranges::all_of(
      replicas_, [&](const Replica& replica) { return !replica.streaming || replica.confirmed >= barrier; });
}

bool PrimaryTerm::is_confirmed(Instant now) const {
  if (!group().is_sync()) return now <= fence_.writable_until(view_);
  return std::ranges::all_of(wait_set_.entries(), &WaitSet::Entry::wanted);
}

PrimaryTerm::Replica* PrimaryTerm::find(const Member& member) {
  const auto found = std::ranges::find(replicas_, member, &Replica::member);
  return found == replicas_.end() ? nullptr : &*found;
}

void PrimaryTerm::give_up_on(Replica& replica) {
  replica.responsive = replica.streaming = false;
  replica.probe.reset();
  wait_set_.set_wanted(replica.member, false);
}

void PrimaryTerm::consider_adding(Replica& replica, Instant now) {
  if (!group().is_sync() || !replica.streaming || is_switching_over()) return;
  if (wait_set_.contains(replica.member.node)) return;
  if (now < replica.trusted_from && has_enough_holders()) return;
  if (replica.probe && replica.confirmed < replica.probe->marker) return;
  const bool keeps_up = replica.probe && now - replica.probe->sent <= group().settings.down_after / 2;
  if (keeps_up) {
    replica.probe.reset();
    wait_set_.begin_waiting(replica.member, mark());
  } else {
    replica.probe = Probe{mark(), now};
  }
}

bool PrimaryTerm::has_waited_for_holders(Instant now) const {
  return short_of_holders_since_ && now - *short_of_holders_since_ >= group().settings.down_after;
}

// An outside source's stream must reach the replicas byte for byte, so it takes no markers. No reply depends on them.
ReplOffset PrimaryTerm::mark() { return *(last_marker_ = group().source ? stream_->end() : stream_->write_marker()); }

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
  return target->confirmed >= last && pending_.empty() && !batch_wrote_ && !stream_->has_more();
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
  ++request_number_;
}

}  // namespace redoubt::server
