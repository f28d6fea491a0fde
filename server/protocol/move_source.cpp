#include "server/protocol/move_source.h"

#include <algorithm>
#include <limits>

#include "common/base/check.h"

namespace redoubt::server {
namespace {

// Under a bandwidth limit the stream leaves in bursts of this long.
constexpr Micros kBurst = Millis(20);
constexpr std::uint64_t kBurstsPerSecond = Seconds(1) / kBurst;
// What is sent over the limit delays the copy by this at most, or the move would seem to have stalled.
constexpr Seconds kLongestDebt{1};

}  // namespace

MoveSource::MoveSource(const topology::MoveIntent& intent, Limits limits)
    : id_(intent.id),
      limits_(limits),
      paused_(intent.paused),
      bytes_per_second_(intent.max_bytes_per_second),
      credit_(static_cast<std::int64_t>(limits.write_allowance)) {}

MoveSource::Action MoveSource::on_intent(const topology::MoveIntent& intent) {
  // Writes made during a pause were not slowed, and must not be paid for afterwards with one long wait.
  if (paused_ && !intent.paused) credit_ = std::max(credit_, static_cast<std::int64_t>(limits_.hold_lag));
  paused_ = intent.paused;
  bytes_per_second_ = intent.max_bytes_per_second;
  return hold_if_caught_up();
}

MoveSource::Action MoveSource::on_target_ready(bool keeps_files) {
  if (phase_ != Phase::kConnecting) return Action::kNone;
  enter(Phase::kCopying);
  must_save_ = keeps_files;
  return Action::kStartCopy;
}

MoveSource::Action MoveSource::on_copy_finished() { return phase_ == Phase::kCopying ? catch_up() : Action::kNone; }

MoveSource::Action MoveSource::catch_up() {
  enter(Phase::kCatchingUp);
  credit_ = std::min(credit_, static_cast<std::int64_t>(limits_.hold_lag + lag() / 2));
  return hold_if_caught_up();
}

MoveSource::Action MoveSource::on_write(std::uint64_t bytes) {
  REDOUBT_CHECK(keeps_writes());
  produced_ += bytes;
  credit_ -= static_cast<std::int64_t>(bytes);
  if (paused_ && lag() > limits_.paused_backlog) {
    return on_failure("too many writes piled up while the move was paused");
  }
  return Action::kNone;
}

void MoveSource::on_writes_discarded(std::uint64_t bytes) {
  REDOUBT_CHECK(phase_ == Phase::kCopying && sent_ + bytes <= produced_);
  produced_ -= bytes;
  credit_ += static_cast<std::int64_t>(bytes);
}

void MoveSource::on_writes_sent(std::uint64_t bytes) {
  sent_ += bytes;
  REDOUBT_CHECK(sent_ <= produced_);
  if (phase_ == Phase::kCopying) sent_beside_copy_ += bytes;
}

void MoveSource::on_sent(std::uint64_t bytes, Instant now) {
  sent_ += bytes;
  REDOUBT_CHECK(sent_ <= produced_);
  if (bytes_per_second_ == 0) return;
  paid_until_ = std::max(paid_until_, now - kBurst) + Micros(bytes * 1'000'000 / bytes_per_second_);
  paid_until_ = std::min(paid_until_, now + kLongestDebt);
}

MoveSource::Action MoveSource::on_confirmed(std::uint64_t position) {
  if (position < confirmed_ || position > sent_) return on_failure("the target confirmed bytes that were never sent");
  credit_ += static_cast<std::int64_t>(position / 2 - confirmed_ / 2);
  confirmed_ = position;
  // Only catching up needs the lag to shrink. Until then, writers that the stream keeps up with owe nothing.
  if (phase_ != Phase::kCatchingUp) {
    credit_ = std::max(credit_, static_cast<std::int64_t>(limits_.write_allowance) - static_cast<std::int64_t>(lag()));
  }
  return hold_if_caught_up();
}

void MoveSource::on_save_asked(std::uint64_t bytes) { save_asked_at_ = produced_ += bytes; }

MoveSource::Action MoveSource::on_tick() const {
  return phase_ == Phase::kSaving && !paused_ && confirmed_ >= save_asked_at_ ? Action::kAskToSave : Action::kNone;
}

MoveSource::Action MoveSource::on_target_saved() {
  if (phase_ != Phase::kSaving) return on_failure("the target saved without being asked");
  must_save_ = false;
  return catch_up();
}

MoveSource::Action MoveSource::on_end_confirmed() {
  if (phase_ != Phase::kHolding) return on_failure("the target confirmed an end marker that was never sent");
  end_confirmed_ = true;
  confirmed_ = sent_;
  return commit_if_confirmed();
}

MoveSource::Action MoveSource::on_replicated() {
  replicated_ = held_;
  return commit_if_confirmed();
}

MoveSource::Action MoveSource::commit_if_confirmed() {
  if (phase_ != Phase::kHolding || !end_confirmed_ || !replicated_) return Action::kNone;
  enter(Phase::kCommitting);
  return Action::kCommit;
}

MoveSource::Action MoveSource::on_failure(std::string reason) {
  if (phase_ == Phase::kCommitting || phase_ == Phase::kAborting) return Action::kNone;
  enter(Phase::kAborting);
  failure_ = std::move(reason);
  return Action::kAbort;
}

bool MoveSource::renews_copy(std::uint64_t waiting_writes) const {
  return phase_ == Phase::kCopying && bytes_per_second_ != 0 && waiting_writes >= limits_.write_allowance / 2;
}

std::uint64_t MoveSource::room() const {
  // Clients are waiting, and what is left is small.
  if (phase_ == Phase::kHolding) return std::numeric_limits<std::uint64_t>::max();
  if (!keeps_writes() || paused_) return 0;
  return limits_.window - std::min(limits_.window, sent_ - confirmed_);
}

std::uint64_t MoveSource::sendable(Instant now, std::uint64_t blocked_writes) const {
  // Writes to a slot that is half sent can only wait for the rest of it.
  const bool would_slow_writers = credit_ < static_cast<std::int64_t>(limits_.write_allowance / 4);
  if (bytes_per_second_ == 0 || would_slow_writers || blocked_writes >= limits_.blocked_writes) return room();
  if (next_send(now)) return 0;
  return std::min(room(), std::max<std::uint64_t>(1, bytes_per_second_ / kBurstsPerSecond));
}

std::optional<Instant> MoveSource::next_send(Instant now) const {
  if (!keeps_writes() || paused_ || bytes_per_second_ == 0 || paid_until_ <= now) return std::nullopt;
  return paid_until_;
}

// Phases only advance, except that the source catches up again once the target has saved.
void MoveSource::enter(Phase next) {
  REDOUBT_CHECK(next > phase_ || (phase_ == Phase::kSaving && next == Phase::kCatchingUp));
  REDOUBT_CHECK(phase_ != Phase::kCommitting);
  REDOUBT_CHECK(next != Phase::kHolding || (phase_ == Phase::kCatchingUp && !must_save_));
  REDOUBT_CHECK(next != Phase::kCommitting || (held_ && end_confirmed_ && replicated_));
  phase_ = next;
}

MoveSource::Action MoveSource::hold_if_caught_up() {
  if (phase_ != Phase::kCatchingUp || paused_ || lag() > limits_.hold_lag) return Action::kNone;
  if (must_save_) {
    enter(Phase::kSaving);
    return Action::kAskToSave;
  }
  enter(Phase::kHolding);
  held_ = true;
  return Action::kSendEnd;
}

}  // namespace redoubt::server
