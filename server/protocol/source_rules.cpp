#include "server/protocol/source_rules.h"

#include <algorithm>
#include <tuple>

#include "common/base/text.h"

namespace redoubt::server {
namespace {

constexpr Seconds kFirstCopyPause{15};
constexpr Seconds kLongestCopyPause{600};
constexpr Seconds kTimeToForgive{300};  // Without a failure, after the pause.

}  // namespace

bool is_same_link(const std::optional<topology::OutsideSource>& before,
                  const std::optional<topology::OutsideSource>& after) {
  if (!before || !after) return !before && !after;
  const auto link_of = [](const topology::OutsideSource& source) {
    return std::tuple(source.address, source.login.user, source.login.password, source.given, source.is_waiting());
  };
  return link_of(*before) == link_of(*after);
}

// Whatever came after a branch is not in the stream that it branched from.
bool copy_holds_all(const History& own, ReplOffset end, std::string_view id, ReplOffset offset) {
  return offset >= end && (id == own.id || (id == own.previous_id && end == own.branched_at));
}

bool is_passed_over(std::span<const std::string_view> request, bool leaves_behind) {
  const std::string_view name = request[0];
  // A cluster tells its replicas how a slot migration stands. The keys themselves come as ordinary writes.
  if (equals_ignore_case(name, "cluster")) return request.size() > 1 && equals_ignore_case(request[1], "syncslots");
  if (!leaves_behind) return false;
  // Modules' commands have a dot. Those of arrays begin with AR, and those of vector sets with V.
  return name.find('.') != std::string_view::npos || equals_ignore_case(name.substr(0, 2), "ar") ||
         equals_ignore_case(name.substr(0, 1), "v");
}

Micros CopyPacing::on_failure(Failure failure, Instant now) {
  if (forgiven_at_ && now >= *forgiven_at_) *this = {};
  const int free_tries = failure == Failure::kUnusable ? 0 : failure == Failure::kBadCommand ? 1 : 2;
  if (++failures_ > free_tries) pause_ = std::clamp(2 * pause_, kFirstCopyPause, kLongestCopyPause);
  forgiven_at_ = now + pause_ + kTimeToForgive;
  return pause_;
}

}  // namespace redoubt::server
