// What the members of a group say of a primary: that they miss it, or that it answers and cannot serve.
// Pure functions of a group and of what is known of its nodes.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "sentinel/promotion/choice.h"

namespace redoubt::sentinel {

// The longest that any replica waited before it missed the primary, if one does.
std::optional<control::Silence> longest_silence_of_primary(const Group& group,
                                                           std::span<const NodeObservation> observations);
bool is_primary_heard(const Group& group, std::span<const NodeObservation> observations);

enum class Unfitness { kDiskFailing, kDiskHung, kCutOff };

std::string_view describe(Unfitness unfitness);  // For Explanation::cause.
std::optional<Unfitness> unfitness_of(const Group& group, const control::NodeStatus& primary);
// Nothing unless some replica could serve in the primary's place. Its promotion is safe only in a `sync` group.
std::optional<Choice> choose_replacement(const Group& group, std::span<const NodeObservation> observations,
                                         Unfitness unfitness);

// Whether the primary asks to drop a replica that its writes need, and that it cannot reach.
bool asks_to_drop_last_holder(const Group& group, const control::NodeStatus& primary);

}  // namespace redoubt::sentinel
