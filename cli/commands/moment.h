// A moment, such as the one that a restore goes back to, as an operator types it. No clock.
#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::cli {

// Takes "14:02", "14:02:30.250" or "2027-03-01 14:02", each perhaps with Z, UTC or an offset; RFC 3339; "10m ago"; and
// Unix milliseconds. A time of day is the latest such one. A local time that `zone` skips or repeats is refused.
Result<UnixMillis> parse_moment(std::string_view text, UnixMillis now, absl::TimeZone zone);

// "2027-03-01 15:02:00.000 CET (+01:00), which is 2027-03-01 14:02:00.000 UTC"
std::string describe_moment(UnixMillis moment, absl::TimeZone zone);

}  // namespace redoubt::cli
