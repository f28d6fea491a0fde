#include "common/control/site_settings.h"

#include <algorithm>

#include "common/net/address.h"

namespace redoubt::control {
namespace {

constexpr std::size_t kLongestZone = 128;

config::Binding checked_text(std::string& variable, Status (*check)(std::string_view)) {
  const auto set = [&variable, check](std::string_view text) -> Status {
    if (!text.empty()) TRY(check(text));
    variable = text;
    return {};
  };
  return {.get = [&variable] { return variable; }, .set = set};
}

// It stands where the host of an address does, and in a URL's path.
Status check_host_name(std::string_view text) {
  if (net::is_host(text) && !text.starts_with('.') && text.find('%') == std::string_view::npos) return {};
  return error("a host's name is up to 255 letters, digits or any of . _ - :, and does not start with a dot");
}

Status check_zone_name(std::string_view text) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (text.size() <= kLongestZone && std::ranges::all_of(text, is_printable)) return {};
  return error("a zone's name is up to {} printable ASCII characters", kLongestZone);
}

}  // namespace

config::Binding host_name(std::string& variable) { return checked_text(variable, check_host_name); }
config::Binding zone_name(std::string& variable) { return checked_text(variable, check_zone_name); }

}  // namespace redoubt::control
