// How long to wait for something that has been late before. No clock, socket or disk.
#pragma once

#include <algorithm>

#include "common/base/time.h"

namespace redoubt::control {

// Adaptive detection waits this long twice at least: a replica for its primary, and then each sentinel for its probe.
constexpr Millis kLeastTimeout{25};

// The worst delay that has been seen, which counts for less and less as time passes.
class AdaptiveTimeout {
 public:
  struct Shape {
    Millis floor = kLeastTimeout;
    int gain = 2;  // What each millisecond of delay beyond half the floor adds to it.
    Seconds half_life{30};
  };

  explicit AdaptiveTimeout(Shape shape) : shape_(shape) {}

  void note(Micros delay, Instant now);
  Micros worst_delay(Instant now) const;
  // The ceiling outranks the floor.
  Millis timeout(Millis ceiling, Instant now) const;

 private:
  Shape shape_;
  Micros worst_{};
  Instant seen_;
};

// Where delays of some size are seen at all, much longer ones come now and then.
constexpr AdaptiveTimeout::Shape kLinkTimeout{.gain = 6};

// A wait for an answer, in which the waiter's own stalls do not count. After one, the answer may be lying unread, or
// its sender may have been stalled too.
class Wait {
 public:
  explicit Wait(Instant began) : began_(began) {}

  Instant began() const { return began_; }
  Instant deadline(Micros timeout) const { return std::max(began_ + timeout, extended_to_); }
  // For a waiter that had asked to be woken at the deadline, or sooner. If this is false, deadline() is in the future.
  bool has_run_out(Micros timeout, Instant now);
  // Whether an answer that is read now was late through no fault of the waiter's.
  bool measures_the_link(Micros timeout, Instant now) const;

 private:
  Instant began_;
  Instant extended_to_;
  int extensions_ = 0;
  bool ran_out_ = false;
};

}  // namespace redoubt::control
