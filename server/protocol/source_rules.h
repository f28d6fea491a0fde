// How a group's primary treats an outside source. No clock, socket or disk.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/base/time.h"
#include "common/topology/source.h"
#include "server/protocol/history.h"

namespace redoubt::server {

// Whether a primary that follows `before` can keep its link for `after`.
bool is_same_link(const std::optional<topology::OutsideSource>& before,
                  const std::optional<topology::OutsideSource>& after);

// Whether a full copy of the source's stream `id`, taken at `offset`, holds all of the data that stands at `end`.
bool copy_holds_all(const History& own, ReplOffset end, std::string_view id, ReplOffset offset);

// Whether a request in the source's stream is not to be run here.
bool is_passed_over(std::span<const std::string_view> request, bool leaves_behind);

// Each full copy costs the source a fork, so one that keeps failing is asked for ever more seldom.
class CopyPacing {
 public:
  enum class Failure {
    kBrokenOff,   // The link closed during a copy, or soon after it.
    kUnusable,    // The copy could not be loaded, and the next would hold the same.
    kBadCommand,  // The stream could not be applied. One new copy may well get past that.
  };

  // The least wait before the source is dialled again.
  Micros on_failure(Failure failure, Instant now);

 private:
  int failures_ = 0;
  Seconds pause_{};
  std::optional<Instant> forgiven_at_;
};

}  // namespace redoubt::server
