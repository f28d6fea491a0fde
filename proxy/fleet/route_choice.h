// Which routes to use, given what each sentinel last said. No clock or socket.
// - Within a fleet, the routes of the highest version win, and the version never goes back.
// - Another fleet's routes are taken only on the word of configured sentinels, and not while the present fleet answers.
// - Routes from a file yield more readily, until a sentinel has confirmed them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "common/tunnel/routes.h"

namespace redoubt::proxy {

// What is known of the sentinel at one address. It has routes, or a trouble, or else is yet to answer or fail.
struct SentinelReport {
  net::Address address;
  bool configured = false;
  std::string sentinel;                  // Its id.
  std::optional<tunnel::Routes> routes;  // Their version is 0, so that equal routes compare equal.
  std::uint64_t version = 0;
  std::string asked_for;  // The id that was followed when it was asked.
  std::string trouble;
  bool answers = false;  // Its trouble is a reply, which says more than a silence does.
};

// Whether routes that were found with the `earlier` settings still apply.
Status check_origin(const tunnel::RouteSettings& earlier, const tunnel::RouteSettings& now);

class RouteChoice {
 public:
  using Reports = std::span<const SentinelReport* const>;

  // Routes that fail check_origin() are not used.
  RouteChoice(tunnel::RouteSettings settings, std::optional<tunnel::Routes> remembered);

  bool review(Reports reports);  // True if the routes have changed, apart from their version.

  std::optional<tunnel::Routes> routes() const;
  std::string followed() const { return held_ ? held_->id : ""; }
  // False for an answer about something else, to a question from before the present routes.
  bool is_relevant(const SentinelReport& report) const;
  std::size_t sentinels_reached(Reports reports) const;
  // Empty while a sentinel confirms the routes. Nothing if that cannot be told yet.
  std::optional<std::string> trouble(Reports reports) const;

 private:
  enum class Trust {
    kRemembered,
    kTentative,  // Too few of the configured sentinels answered to rule out that they are another fleet's.
    kSure,
  };

  std::optional<std::string> choose_fleet(Reports reports) const;
  bool is_of_fleet(const SentinelReport& report, const std::string& fleet) const;
  bool is_majority(Reports reports, const std::string& fleet) const;
  std::string trouble_with(const SentinelReport& report) const;

  tunnel::RouteSettings settings_;
  std::optional<tunnel::Routes> held_;  // As a sentinel sends them.
  std::uint64_t version_ = 0;
  Trust trust_ = Trust::kRemembered;
};

}  // namespace redoubt::proxy
