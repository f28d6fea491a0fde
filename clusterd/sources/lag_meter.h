// How far a group is behind its source, from readings of both. No clock or socket here.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "clusterd/monitoring/source_status.h"
#include "clusterd/sources/server_info.h"
#include "common/base/result.h"

namespace redoubt::clusterd::sources {

class LagMeter {
 public:
  // The source was asked at `asked`, and the group's primary after it had answered. Fills in the link and the lag.
  void measure(Instant asked, const Result<ServerInfo>& source, const Result<ServerInfo>& primary,
               SourceStatus& status);

 private:
  struct Sample {
    Instant at;
    std::int64_t offset = 0;
  };

  std::string history_;
  std::deque<Sample> unreached_;     // Oldest first.
  std::optional<Instant> level_at_;  // The group holds all that the source had then.
  std::optional<Instant> silent_since_;
};

}  // namespace redoubt::clusterd::sources
