// A sentinel's quick check of a primary that its replicas have stopped hearing from. No clock, socket or disk.
// The node is suspected if it then answers no probe for as long as its link, or a wrong suspicion, has shown to be
// needed.
#pragma once

#include <optional>

#include "common/control/adaptive_timeout.h"
#include "common/control/node_status.h"
#include "common/topology/event.h"

namespace redoubt::sentinel {

constexpr control::AdaptiveTimeout::Shape kTimeoutAfterMistakes{.half_life = Seconds(300)};

class Doubt {
 public:
  struct Step {
    bool probes = false;
    bool suspects = false;
  };

  // `mistakes` is shared by the nodes of the group, and outlives this.
  explicit Doubt(control::AdaptiveTimeout& mistakes) : mistakes_(mistakes) {}

  void set_ceiling(Millis down_after) { down_after_ = down_after; }
  // With nothing, the doubt ends. A suspicion that it led to stands until the node is heard, or withdraw().
  void set_witness(const std::optional<control::Silence>& witness, Instant now);
  bool has_witness() const { return witness_.has_value(); }
  bool withdraw();  // True if there was one.

  void on_ping(Instant now);
  // `round_trip` is given for the answer to a ping. `is_awaited` says that later pings are unanswered.
  void on_heard(std::optional<Micros> round_trip, bool is_same_run, bool is_awaited, Instant now);
  Step on_time(Instant now);
  std::optional<Instant> next_time() const;

  Millis link_timeout(Instant now) const { return delays_.timeout(down_after_, now); }
  const std::optional<topology::Timeout>& verdict() const { return verdict_; }  // While its suspicion stands.

 private:
  void begin_wait(Instant now);
  topology::Timeout explain(Instant now) const;

  control::AdaptiveTimeout& mistakes_;
  control::AdaptiveTimeout delays_{control::kLinkTimeout};
  Millis down_after_{};
  std::optional<control::Silence> witness_;
  std::optional<control::Wait> wait_;
  Millis timeout_{};
  Instant next_probe_;
  std::optional<topology::Timeout> verdict_;
  Instant silent_since_;
};

}  // namespace redoubt::sentinel
