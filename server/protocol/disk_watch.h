// Tells a disk that hangs from one that is only slow, by looking now and then at what a thread is waiting for.
// It counts looks and not time, so a pause of the whole process is not held against the disk. No clock, socket or disk.
#pragma once

#include <atomic>
#include <cstdint>

#include "common/control/adaptive_timeout.h"

namespace redoubt::server {

// One thread's calls to the disk, for another thread to look at.
class DiskCalls {
 public:
  struct Sight {
    std::uint64_t step = 0;  // Odd during a call.
    std::uint64_t bytes = 0;
  };

  // Calls must not nest.
  auto make(std::uint64_t bytes, const auto& call) {
    bytes_.store(bytes, std::memory_order_relaxed);
    advance();
    auto result = call();
    advance();
    return result;
  }
  Sight look() const { return {step_.load(std::memory_order_acquire), bytes_.load(std::memory_order_relaxed)}; }

 private:
  void advance() { step_.store(step_.load(std::memory_order_relaxed) + 1, std::memory_order_release); }

  std::atomic<std::uint64_t> step_ = 0;
  std::atomic<std::uint64_t> bytes_ = 0;
};

struct AofDiskCalls {
  DiskCalls writes;         // On the command thread.
  DiskCalls awaited_syncs;  // Under `appendfsync always`.
  DiskCalls other_syncs;
};

class DiskWatch {
 public:
  // `period` has passed since the last look. An adaptive watch may find a hang before `down_after`.
  void on_look(DiskCalls::Sight sight, Millis period, Millis down_after, bool adaptive, Instant now);
  bool is_waiting() const { return waited_ > Millis(0); }
  bool is_hung() const { return hung_; }

 private:
  static constexpr Millis kShortestHang{400};  // Sound disks take a few hundred milliseconds now and then.

  control::AdaptiveTimeout waits_{{.floor = kShortestHang, .half_life = Seconds(300)}};
  std::uint64_t step_ = 0;
  Millis waited_{};
  bool hung_ = false;
};

}  // namespace redoubt::server
