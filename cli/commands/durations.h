// Lengths of time as people write them: "500ms", "90m", "1h30m", "7d".
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/time.h"

namespace redoubt::cli {

// Nothing for one that is negative, or has no unit.
std::optional<Millis> parse_duration(std::string_view text);
// In a form that parse_duration() takes.
std::string duration_text(Millis length);

}  // namespace redoubt::cli
