#include "cli/apply/step.h"

#include <fmt/format.h>

namespace redoubt::cli {

std::optional<Step> patch_step(const std::string& what, const std::string& path, const json::object& wanted,
                               const json::value* now) {
  const auto spell = [](const json::value& value) { return value == "" ? "none" : text_of(value); };
  json::object changed;
  std::string words;
  for (const auto& entry : wanted) {
    // An older daemon shows fewer settings, and says so when it is asked to change one that it lacks.
    const json::value* held = now != nullptr ? now->as_object().if_contains(entry.key()) : nullptr;
    if (held != nullptr && *held == entry.value()) continue;
    changed[entry.key()] = entry.value();
    words += fmt::format("{} {} {}{}", words.empty() ? ":" : ",", std::string_view(entry.key()),
                         held != nullptr ? spell(*held) + " -> " : "", spell(entry.value()));
  }
  if (changed.empty()) return std::nullopt;
  return rehearsed(fmt::format("~ {}{}", what, words), {"PATCH", path, changed}, now == nullptr);
}

}  // namespace redoubt::cli
