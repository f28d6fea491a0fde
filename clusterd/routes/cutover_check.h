// Whether a group can leave its outside source and lose nothing. No clock or socket here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "clusterd/monitoring/report.h"
#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::clusterd {

// What the INFO of the source, or of the group's primary, says of its stream.
struct StreamInfo {
  std::string run;
  bool is_primary = false;
  bool paused = false;  // Its writes are. Older servers do not say.
  bool link_up = false;
  std::string link_error;
  std::string history;
  std::int64_t offset = 0;
  std::int64_t changes = 0;  // Since it last saved.

  // The offset alone also moves with pings, and the count alone with saves.
  bool was_written_since(const StreamInfo& earlier) const {
    return history != earlier.history || (offset != earlier.offset && changes != earlier.changes);
  }
};
StreamInfo parse_stream_info(std::string_view info);

// The source is asked first, so a primary that is level with it holds all that it had.
struct CutoverReading {
  Instant at;
  Result<StreamInfo> source = Error{};
  bool source_has_sentinels = false;  // Stock ones.
  Result<StreamInfo> primary = Error{};
};

constexpr Seconds kTimeToCatchUp{5};

struct CutoverObstacle {
  std::string reason;
  Seconds patience{};  // How long to wait for it to pass by itself.
};

// `first` is the first reading since the group's primary has had its present link and history, and `last` the one just
// taken.
std::optional<CutoverObstacle> find_cutover_obstacle(const FleetState& state, const topology::Group& group,
                                                     const CutoverReading& first, const CutoverReading& last);

}  // namespace redoubt::clusterd
