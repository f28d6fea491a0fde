#include "cli/commands/durations.h"

#include <absl/time/time.h>
#include <fmt/format.h>

#include "common/base/text.h"

namespace redoubt::cli {

std::optional<Millis> parse_duration(std::string_view text) {
  constexpr std::chrono::years kLongest{1000};
  if (text.empty() || text.find_first_of("+-") != std::string_view::npos) return std::nullopt;
  absl::Duration days;
  // Abseil's longest unit is the hour.
  if (const std::size_t unit = text.find('d'); unit != std::string_view::npos) {
    const std::optional<std::int64_t> count = parse_integer(text.substr(0, unit));
    if (!count) return std::nullopt;
    days = absl::Hours(24) * *count;
    text.remove_prefix(unit + 1);
  }
  absl::Duration rest;
  if (!text.empty() && !absl::ParseDuration(std::string(text), &rest)) return std::nullopt;
  const Millis length = absl::ToChronoMilliseconds(days + rest);
  return length <= kLongest ? std::optional(length) : std::nullopt;
}

std::string duration_text(Millis length) {
  const auto days = std::chrono::floor<std::chrono::days>(length);
  const std::string rest = absl::FormatDuration(absl::FromChrono(Millis(length - days)));
  if (days.count() == 0) return length == Millis(0) ? "0s" : rest;
  return fmt::format("{}d{}", days.count(), length == days ? "" : rest);
}

}  // namespace redoubt::cli
