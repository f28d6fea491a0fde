// Choosing a primary among nodes that have restarted.
#pragma once

#include <optional>
#include <span>

#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

// When no replica can take over in the ordinary way. Nothing if the group must wait for its primary.
std::optional<Choice> recover(const Group& group, std::span<const NodeObservation> observations,
                              const Explanation& explanation);
// In `async`, a primary that has restarted may have more in its files than any replica has.
std::optional<Choice> prefer_restarted_primary(const Group& group, std::span<const NodeObservation> observations,
                                               const Explanation& explanation);

}  // namespace redoubt::sentinel
