// What each step of a placement job needs next. It follows from the topology and from what is seen now, so any daemon
// can take a job up at any point. No clock, socket or disk.
#pragma once

#include <optional>
#include <string>

#include "clusterd/monitoring/report.h"

namespace redoubt::clusterd::placement {

// What this daemon has tried for a step since its state last changed.
struct Attempts {
  int count = 0;
  std::string refusal;  // The latest.
};

struct Action {
  enum class Kind { kWait, kAdopt, kPropose };

  Kind kind = Kind::kWait;
  std::optional<topology::Change> change;  // To propose.
  Millis patience{};                       // For how long it must first have been the answer.
  std::string trouble;                     // If the change fails the step. A new trouble starts the wait anew.
};

// The step must not have ended.
Action next_action(const FleetState& state, const topology::Job& job, std::size_t step, const Attempts& attempts);

}  // namespace redoubt::clusterd::placement
