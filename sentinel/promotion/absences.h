// Tells which replicas of an `async` group have missed the stream for so long that promoting one would lose more than
// the mode allows. No clock, socket or disk.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

class Absences {
 public:
  // Call it about once in each down_after. An observation counts as suspected if a quorum suspects the node.
  std::optional<RecordTouch> review(const Group& group, std::span<const NodeObservation> observations, Instant now);

 private:
  struct Trace {
    Instant in_touch;
    Position position;
    std::optional<Position> goal;  // The primary's, when the replica was last found in need of catching up.
  };

  std::map<NodeId, Trace> traces_;
  Instant reviewed_;
};

}  // namespace redoubt::sentinel
