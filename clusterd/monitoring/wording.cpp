#include "clusterd/monitoring/wording.h"

#include <fmt/format.h>

namespace redoubt::clusterd {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listed(std::span<const std::string> items) {
  constexpr std::size_t kMostNamed = 5;
  if (items.size() <= 1) return items.empty() ? "" : items.front();
  if (items.size() > kMostNamed + 1) {
    return fmt::format("{} and {} more", fmt::join(items.first(kMostNamed), ", "), items.size() - kMostNamed);
  }
  return fmt::format("{} and {}", fmt::join(items.first(items.size() - 1), ", "), items.back());
}

std::string spoken(Millis time) {
  const auto millis = static_cast<std::size_t>(time.count());
  if (millis < 1000) return fmt::format("{} ms", millis);
  const std::size_t seconds = (millis + 500) / 1000;
  if (seconds < 120) return counted(seconds, "second");
  const std::size_t minutes = (seconds + 30) / 60;
  return minutes < 120 ? counted(minutes, "minute") : counted((minutes + 30) / 60, "hour");
}

}  // namespace redoubt::clusterd
