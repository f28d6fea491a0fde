// The decisions of a slot move's target, with no clock, socket or disk.
// - An intent gets one stream, ever.
// - A position, the end included, is confirmed only after the group's replicas hold everything before it. So the
//   source's measure of lag covers them too, and they have little left to do when its hold begins.
// - The stream goes on while the group saves it, so writers of the slots do not wait for the disks.
// - From the end marker on, the source may commit and redirect at any moment. Commands for the slots then wait for
//   the outcome here, instead of being sent back.
// The caller makes this object when its topology shows the intent, and destroys it when that no longer does.
#pragma once

#include <cstdint>
#include <string>

namespace redoubt::server {

class MoveTarget {
 public:
  enum class Phase : std::uint8_t { kAwaitingStream, kImporting, kEnded, kConfirmed, kAborting };

  // Carried out in this order.
  struct Actions {
    bool accept = false;          // Clear the slots, then tell the source to start.
    bool confirm = false;         // Tell the source confirmed().
    bool save = false;            // Ask the holders to save, and call on_saved() once they all have.
    bool confirm_saved = false;   // Tell the source.
    bool confirm_end = false;     // Tell the source that it may commit.
    bool await_replicas = false;  // Call on_replicated() once they hold everything applied so far.
    bool abort = false;           // Stop reading, and ask for an abort until the intent is gone.

    bool operator==(const Actions&) const = default;
  };

  [[nodiscard]] Actions on_stream_offered();
  [[nodiscard]] Actions on_applied(std::uint64_t bytes);
  [[nodiscard]] Actions on_save_asked();  // The source repeats it.
  [[nodiscard]] Actions on_saved();
  [[nodiscard]] Actions on_end_marker();
  [[nodiscard]] Actions on_replicated();
  [[nodiscard]] Actions on_link_lost();
  // A command of the stream failed, memory ran out, a disk failed, or a client wants to flush.
  [[nodiscard]] Actions on_failure(std::string reason);

  Phase phase() const { return phase_; }
  bool holds_slots() const { return held_; }
  std::uint64_t confirmed() const { return confirmed_; }
  const std::string& failure() const { return failure_; }

 private:
  enum class Save : std::uint8_t { kUnasked, kRunning, kDone };

  void enter(Phase next);
  bool start_waiting();

  Phase phase_ = Phase::kAwaitingStream;
  Save save_ = Save::kUnasked;
  bool held_ = false;
  std::uint64_t applied_ = 0;
  std::uint64_t confirmed_ = 0;
  bool waiting_ = false;
  std::uint64_t awaited_ = 0;
  bool awaited_end_ = false;
  std::string failure_;
};

}  // namespace redoubt::server
