#include "proxy/fleet/route_choice.h"

#include <algorithm>
#include <set>
#include <utility>

namespace redoubt::proxy {
namespace {

bool all_are_heard(RouteChoice::Reports reports) {
  return std::ranges::all_of(reports,
                             [](const SentinelReport* each) { return each->routes || !each->trouble.empty(); });
}

// One sentinel may be known by two addresses.
template <typename Test>
std::size_t count_sentinels(RouteChoice::Reports reports, Test test) {
  std::set<std::string_view> ids;
  for (const SentinelReport* report : reports) {
    if (test(*report)) ids.insert(report->sentinel);
  }
  return ids.size();
}

}  // namespace

Status check_origin(const tunnel::RouteSettings& earlier, const tunnel::RouteSettings& now) {
  if (earlier.name != now.name) return error("its routes are not those of {}", now.name);
  if (std::ranges::find_first_of(earlier.sentinels, now.sentinels) == earlier.sentinels.end()) {
    return error("its routes came from other sentinels, which may be another fleet's");
  }
  return {};
}

RouteChoice::RouteChoice(tunnel::RouteSettings settings, std::optional<tunnel::Routes> remembered)
    : settings_(std::move(settings)) {
  if (!remembered || !check_origin(std::exchange(remembered->found_with, {}), settings_)) return;
  version_ = std::exchange(remembered->version, 0);
  held_ = std::move(remembered);
}

std::optional<tunnel::Routes> RouteChoice::routes() const {
  std::optional<tunnel::Routes> routes = held_;
  if (!routes) return routes;
  routes->version = version_;
  routes->found_with = settings_;
  return routes;
}

bool RouteChoice::is_relevant(const SentinelReport& report) const {
  return report.routes && (report.asked_for == followed() || report.routes->id == followed());
}

bool RouteChoice::is_of_fleet(const SentinelReport& report, const std::string& fleet) const {
  return is_relevant(report) && report.routes->fleet == fleet;
}

bool RouteChoice::is_majority(Reports reports, const std::string& fleet) const {
  const auto configured = std::ranges::count(reports, true, &SentinelReport::configured);
  const auto agrees = [&](const SentinelReport* each) { return each->configured && is_of_fleet(*each, fleet); };
  return 2 * std::ranges::count_if(reports, agrees) > configured;
}

std::optional<std::string> RouteChoice::choose_fleet(Reports reports) const {
  std::set<std::string> others;
  bool own_answers = false;
  for (const SentinelReport* report : reports) {
    if (report->routes && held_ && report->routes->fleet == held_->fleet) {
      own_answers = true;
    } else if (report->configured && is_relevant(*report)) {
      others.insert(report->routes->fleet);
    }
  }
  const bool own_is_gone = !own_answers && all_are_heard(reports);
  for (const std::string& fleet : others) {
    if (is_majority(reports, fleet) && (!held_ || trust_ == Trust::kTentative || own_is_gone)) return fleet;
  }
  if (own_is_gone && others.size() == 1 && trust_ == Trust::kRemembered) {
    // A fleet that was rebuilt with fewer sentinels has most of them here. One that took over an address does not.
    const auto offers = [&](const SentinelReport& each) {
      return each.configured && is_of_fleet(each, *others.begin());
    };
    const SentinelReport* any =
        *std::ranges::find_if(reports, [&](const SentinelReport* each) { return offers(*each); });
    if (!held_ || 2 * count_sentinels(reports, offers) > any->routes->sentinels.size()) return *others.begin();
  }
  return held_ ? std::optional(held_->fleet) : std::nullopt;
}

bool RouteChoice::review(Reports reports) {
  const std::optional<std::string> fleet = choose_fleet(reports);
  if (!fleet) return false;
  const SentinelReport* newest = nullptr;
  for (const SentinelReport* report : reports) {
    if (is_of_fleet(*report, *fleet) && (newest == nullptr || report->version > newest->version)) newest = report;
  }
  if (newest == nullptr) return false;
  const bool same_fleet = held_ && held_->fleet == *fleet;
  if (same_fleet && (newest->version < version_ || (newest->version == version_ && newest->routes != held_))) {
    // A file can be ahead of a fleet that was restored from copies.
    const bool file_is_wrong = trust_ == Trust::kRemembered && all_are_heard(reports) &&
                               2 * sentinels_reached(reports) > newest->routes->sentinels.size();
    if (!file_is_wrong) return false;
  }
  const bool is_sure = is_majority(reports, *fleet) || (same_fleet && trust_ != Trust::kTentative);
  trust_ = is_sure ? Trust::kSure : Trust::kTentative;
  version_ = newest->version;
  if (held_ == newest->routes) return false;
  held_ = newest->routes;
  return true;
}

std::size_t RouteChoice::sentinels_reached(Reports reports) const {
  return count_sentinels(
      reports, [&](const SentinelReport& each) { return held_ && each.routes && each.routes->fleet == held_->fleet; });
}

std::string RouteChoice::trouble_with(const SentinelReport& report) const {
  if (!report.routes) return report.trouble;
  if (!held_) return "the configured sentinels belong to different fleets";
  const std::string address = to_string(report.address);
  if (report.routes->fleet != held_->fleet) return fmt::format("the sentinel at {} belongs to another fleet", address);
  return fmt::format("the sentinel at {} has an older topology than this proxy has seen", address);
}

std::optional<std::string> RouteChoice::trouble(Reports reports) const {
  if (std::ranges::any_of(reports, [&](const SentinelReport* each) { return held_ && each->routes == held_; }))
    return "";
  if (!all_are_heard(reports)) return std::nullopt;
  for (const SentinelReport* report : reports) {
    if (report->routes && !is_relevant(*report)) return std::nullopt;
  }
  for (const SentinelReport* report : reports) {
    if (report->routes || report->answers) return trouble_with(*report);
  }
  return reports.empty() ? "no sentinel is configured"
                         : fmt::format("no sentinel answers ({})", reports.front()->trouble);
}

}  // namespace redoubt::proxy
