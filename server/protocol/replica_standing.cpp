// The part of a PrimaryTerm that decides when a replica is given up on, and when it is taken back.
#include <algorithm>
#include <functional>
#include <utility>

#include "server/protocol/history.h"
#include "server/protocol/primary_term.h"

namespace redoubt::server {

using namespace topology;

namespace {

constexpr Millis kFairLag{10};
constexpr Millis kAdaptiveStallBudget = 2 * control::kLeastTimeout;
// A drop holds replies up for milliseconds where detection is adaptive, so a long down_after is no reason to keep out.
constexpr Millis kLongestAdaptiveUnit{1000};
// These three are multiples of down_after, or of that.
constexpr int kShortestProbation = 4;
constexpr int kLongestProbation = 32;
constexpr int kDropMemory = 60;

}  // namespace

void PrimaryTerm::judge_replicas(Instant now) {
  // Time during which this node was not listening says nothing about its replicas.
  const Micros stalled = stall_before(now);
  const Micros elapsed = now - std::exchange(last_tick_, now);
  for (Replica& replica : replicas_) {
    replica.progressed = serving_ ? std::min(replica.progressed + stalled, now) : now;
    if (replica.target) replica.target->due += stalled;
    set_target(replica, now);
    charge_stalls(replica, elapsed, now);
  }
  for (Replica& replica : replicas_) {
    if (std::optional<std::string> fault = fault_of(replica, now)) distrust(replica, std::move(*fault), now);
    if (!replica.probe) consider_adding(replica, now);
  }
}

Micros PrimaryTerm::stall_before(Instant now) const {
  return std::max(now - last_tick_ - 2 * tick_period(), Micros::zero());
}

// A write that kept this node busy will keep its replicas busy too, and they say nothing meanwhile.
Micros PrimaryTerm::time_to_repeat_writes(const Replica& replica, Instant now) const {
  Micros work = now - writing_since_.value_or(now);
  for (const Pending& batch : pending_) {
    if (batch.marker > replica.confirmed) work = std::max(work, batch.work);
  }
  return 2 * work;
}

Micros PrimaryTerm::patience_for(const Replica& replica, Instant now) const {
  return group().settings.down_after + time_to_repeat_writes(replica, now);
}

// One that is alive says nothing while it stores a large write.
Micros PrimaryTerm::time_to_take_next_batch(const Replica& replica) const {
  if (replica.contact.state != Contact::State::kHeard || !replica.linked) return {};
  const auto next =
      std::ranges::find_if(pending_, [&](const Pending& batch) { return batch.marker > replica.confirmed; });
  const bool is_awaited = next != pending_.end() && wait_set_.contains(replica.member.node);
  return is_awaited ? fair_time_for(bytes_between(replica.confirmed, *next->marker)) : Micros::zero();
}

// How far so many holders other than the replica have come, the primary included.
ReplOffset PrimaryTerm::held_without(const Replica& replica, std::size_t holders) {
  if (!holds_output()) return {};
  std::vector<ReplOffset> offsets{stream_->end()};
  for (const WaitSet::Entry& entry : wait_set_.entries()) {
    if (entry.recorded && entry.wanted && entry.member != replica.member) offsets.push_back(entry.confirmed);
  }
  std::ranges::sort(offsets, std::greater());
  return offsets.size() < holders ? ReplOffset{} : offsets[holders - 1];
}

void PrimaryTerm::set_target(Replica& replica, Instant now) {
  const ReplOffset held = held_without(replica, group().min_in_sync());
  if (replica.target && (replica.confirmed >= replica.target->offset || replica.confirmed >= held)) {
    replica.target.reset();
  }
  if (replica.target || !replica.streaming || replica.confirmed >= held) return;
  replica.target =
      Target{held, now + patience_for(replica, now) + fair_time_for(bytes_between(replica.confirmed, held))};
}

void PrimaryTerm::charge_stalls(Replica& replica, Micros elapsed, Instant now) {
  // One that has yet to connect in this epoch has all of down_after for that, unless it is missed.
  const bool counts = replica.streaming || (wait_set_.contains(replica.member.node) && replica.received > ReplOffset{});
  const ReplOffset others = counts ? held_without(replica, holders_for_quick_drop(group())) : ReplOffset{};
  const ReplOffset reached = std::min(replica.linked ? replica.confirmed : replica.received, others);
  const Micros fair = kFairLag + 2 * replica.contact.round_trip + time_to_repeat_writes(replica, now) +
                      fair_time_for(bytes_between(reached, others));
  const Millis down_after = group().settings.down_after;
  replica.budget.on_tick({replica.confirmed, others, fair}, elapsed, std::min<Micros>(elapsed, 2 * kQuickTick),
                         group().is_adaptive() ? std::min(kAdaptiveStallBudget, down_after) : down_after);
}

bool PrimaryTerm::stalls(const Replica& replica) const {
  return replica.budget.is_spent() || (group().is_adaptive() && replica.contact.is_missed());
}

bool PrimaryTerm::may_drop_quickly(const Replica& replica) const {
  if (!group().is_in_sync(replica.member)) return has_enough_holders();
  std::vector<NodeId> remaining;
  for (const WaitSet::Entry& entry : wait_set_.entries()) {
    const Replica* other = entry.recorded && entry.wanted ? find(entry.member) : nullptr;
    if (other != nullptr && other != &replica && other->linked && !stalls(*other))
      remaining.push_back(entry.member.node);
  }
  return are_enough_for_quick_drop(group(), remaining);
}

std::optional<std::string> PrimaryTerm::fault_of(const Replica& replica, Instant now) const {
  const std::int64_t down_after = group().settings.down_after.count();
  if (now - replica.progressed > patience_for(replica, now) + time_to_take_next_batch(replica)) {
    return fmt::format("it confirmed nothing for {} ms", down_after);
  }
  if (replica.is_overdue(now)) return fmt::format("it was more than {} ms behind", down_after);
  if (!holds_output() || !stalls(replica) || !may_drop_quickly(replica)) return std::nullopt;
  if (replica.budget.is_spent()) return "it kept replies waiting";
  // While no reply waits for it, it may as well come back by itself.
  if (pending_.empty() && replica.responsive) return std::nullopt;
  if (replica.contact.state == Contact::State::kClosed) return "its link closed";
  return fmt::format("it was silent for {} ms", replica.contact.timeout.count());
}

void PrimaryTerm::distrust(Replica& replica, std::string fault, Instant now) {
  if (replica.responsive && wait_set_.contains(replica.member.node)) {
    const Millis down_after = group().settings.down_after;
    const Micros unit = group().is_adaptive() ? std::min(down_after, kLongestAdaptiveUnit) : down_after;
    const bool again = replica.dropped_at && now - *replica.dropped_at < replica.probation + kDropMemory * unit;
    replica.probation =
        again ? std::clamp(2 * replica.probation, kShortestProbation * unit, kLongestProbation * unit) : Micros::zero();
    replica.dropped_at = now;
  }
  replica.trusted_from = now + replica.probation;
  replica.too_slow |= std::exchange(replica.budget, {}).is_spent();
  give_up_on(replica, std::move(fault));
}

void PrimaryTerm::give_up_on(Replica& replica, std::string fault) {
  if (replica.responsive) replica.fault = std::move(fault);
  replica.responsive = replica.streaming = false;
  replica.probe.reset();
  wait_set_.set_wanted(replica.member, false);
}

void PrimaryTerm::consider_adding(Replica& replica, Instant now) {
  if (!group().is_sync() || !replica.streaming || is_switching_over()) return;
  if (wait_set_.contains(replica.member.node)) return;
  if (has_enough_holders()) {
    // Its probation ends early if it could take the place of one that stalls now.
    const auto is_awaited_in_vain = [&](const Replica& other) {
      return group().is_in_sync(other.member) && stalls(other) && !may_drop_quickly(other);
    };
    if (stalls(replica) || (now < replica.trusted_from && std::ranges::none_of(replicas_, is_awaited_in_vain))) return;
  }
  if (replica.probe && replica.confirmed < replica.probe->marker) return;
  const bool keeps_up = replica.probe && now - replica.probe->sent <= group().settings.down_after / 2;
  if (keeps_up) {
    replica.probe.reset();
    wait_set_.begin_waiting(replica.member, mark());
  } else {
    replica.probe = Probe{mark(), now};
  }
}

std::vector<control::Exclusion> PrimaryTerm::exclusions(Instant now) const {
  std::vector<control::Exclusion> found;
  for (const Replica& replica : replicas_) {
    if (!group().is_sync() || !replica.linked || wait_set_.contains(replica.member.node)) continue;
    if (now < replica.trusted_from) found.push_back({replica.member.node, replica.fault});
  }
  return found;
}

}  // namespace redoubt::server
