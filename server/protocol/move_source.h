// The decisions of a slot move's source, with no clock, socket or disk.
//
// The stream is a point-in-time copy, slot by slot, and then an end marker. The writes made since the copy was taken
// travel once their slot has been sent. Positions in the stream count bytes.
// - A bandwidth limit applies to the copy alone, and gives way before it would slow a writer.
// - If the target keeps files, it is asked to save once it has caught up, and the hold waits for that.
// - From the end marker until the topology shows an outcome, the slots are held. Nothing else ends a hold.
// - It asks for a commit once the target has confirmed the end, and its own replicas a marker written in the hold.
// - Once it has asked for a commit it never asks for an abort, so a confirmed move is not raced against itself.
// - Beyond an allowance, writes to the slots are slowed to half the move's speed, so the stream always catches up.
// The caller destroys this object when its topology no longer shows the intent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/time.h"
#include "common/topology/cluster.h"

namespace redoubt::server {

class MoveSource {
 public:
  enum class Phase : std::uint8_t { kConnecting, kCopying, kCatchingUp, kSaving, kHolding, kCommitting, kAborting };
  enum class Action : std::uint8_t {
    kNone,
    kStartCopy,  // Take the copy now, and keep every later write to the slots.
    kAskToSave,  // After the writes kept so far. Tell on_save_asked().
    kSendEnd,    // After the writes kept so far. Call on_replicated() once this group's replicas have confirmed.
    kCommit,     // Ask for it until the intent is gone.
    kAbort,      // Likewise.
  };

  struct Limits {
    std::uint64_t window = 4 << 20;            // Sent and not yet confirmed.
    std::uint64_t hold_lag = 32 << 10;         // The hold starts when no more than this is unconfirmed.
    std::uint64_t write_allowance = 64 << 20;  // How far writers may get ahead during the copy before they are slowed.
    std::uint64_t blocked_writes = 1 << 20;    // With this much behind it, a frame of the copy is sent at full speed.
    std::uint64_t paused_backlog = 256 << 20;  // A paused move gives up sooner than keep more writes than this.
  };

  explicit MoveSource(const topology::MoveIntent& intent) : MoveSource(intent, Limits()) {}
  MoveSource(const topology::MoveIntent& intent, Limits limits);

  [[nodiscard]] Action on_intent(const topology::MoveIntent& intent);  // It may have been paused or resumed.
  [[nodiscard]] Action on_target_ready(bool keeps_files = false);
  void on_copied(std::uint64_t bytes) { produced_ += bytes; }
  [[nodiscard]] Action on_copy_finished();
  [[nodiscard]] Action on_write(std::uint64_t bytes);  // Only while keeps_writes().
  void on_writes_discarded(std::uint64_t bytes);       // A new copy has them.
  void on_sent(std::uint64_t bytes, Instant now);      // Of the copy.
  void on_writes_sent(std::uint64_t bytes);
  [[nodiscard]] Action on_confirmed(std::uint64_t position);
  void on_save_asked(std::uint64_t bytes);
  // While the target saves the question is repeated, so that sentinels see progress for as long as it answers.
  [[nodiscard]] Action on_tick() const;
  [[nodiscard]] Action on_target_saved();
  [[nodiscard]] Action on_end_confirmed();
  [[nodiscard]] Action on_replicated();
  // The link broke, the copy failed, the target refused, or a client wants to flush.
  [[nodiscard]] Action on_failure(std::string reason);

  Phase phase() const { return phase_; }
  bool keeps_writes() const { return phase_ >= Phase::kCopying && phase_ <= Phase::kSaving; }
  bool holds_slots() const { return held_; }
  bool slows_writers() const { return keeps_writes() && !paused_ && credit_ <= 0; }
  // Whether to copy the remaining slots anew, so that the writes which wait for them can be discarded.
  bool renews_copy(std::uint64_t waiting_writes) const;
  std::uint64_t room() const;  // How much of the writes may be sent now.
  // How much of the copy may. If the bandwidth limit is why nothing may, next_send() says when to ask again.
  // `blocked_writes` could leave but for a frame of the copy that is half sent.
  std::uint64_t sendable(Instant now, std::uint64_t blocked_writes = 0) const;
  std::optional<Instant> next_send(Instant now) const;
  const std::string& failure() const { return failure_; }
  topology::MoveReport report() const { return {id_, sent_ - sent_beside_copy_, held_}; }

 private:
  void enter(Phase next);
  Action catch_up();
  Action hold_if_caught_up();
  std::uint64_t lag() const { return produced_ - confirmed_; }
  Action commit_if_confirmed();

  topology::MoveId id_;
  Limits limits_;
  Phase phase_ = Phase::kConnecting;
  bool must_save_ = false;
  std::uint64_t save_asked_at_ = 0;
  bool held_ = false;
  bool end_confirmed_ = false;
  bool replicated_ = false;
  bool paused_;
  std::uint64_t bytes_per_second_;
  Instant paid_until_{};  // When the bandwidth limit will have covered what was sent.
  std::uint64_t produced_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t sent_beside_copy_ = 0;  // Writes, which say nothing of how far the copy has come.
  std::uint64_t confirmed_ = 0;
  std::int64_t credit_;  // What writers may still add.
  std::string failure_;
};

}  // namespace redoubt::server
