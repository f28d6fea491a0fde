// When an `async` primary must stop taking writes: once it has heard, for `down_after`, from neither a majority of the
// sentinels nor all of its replicas. No clock, socket or disk.
#pragma once

#include <map>

#include "common/base/time.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

class Fence {
 public:
  // The view that began the term came from a majority's decision, so it counts as hearing from them.
  explicit Fence(Instant start) : start_(start) {}

  void heard(const topology::SentinelId& sentinel, Instant when) { sentinels_[sentinel] = when; }
  void heard(const topology::NodeId& replica, Instant when) { replicas_[replica] = when; }
  Instant writable_until(const topology::NodeView& view) const;

 private:
  Instant start_;
  std::map<topology::SentinelId, Instant> sentinels_;
  std::map<topology::NodeId, Instant> replicas_;
};

}  // namespace redoubt::server
