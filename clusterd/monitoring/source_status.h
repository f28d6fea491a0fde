// How each group stands with its outside source, as this daemon last saw it. It is never stored.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"

namespace redoubt::clusterd {

struct SourceStatus {
  enum class Link { kConnecting, kCopying, kFollowing, kDown };

  Link link = Link::kConnecting;
  std::string cause;                      // Of kDown.
  std::optional<std::int64_t> lag_bytes;  // When the source last answered.
  std::optional<Millis> lag;              // For how long the group may have lacked a write.
  std::int64_t copied_bytes = 0;          // Of a full copy under way.
  std::int64_t source_memory = 0;
  bool has_gaps = false;              // Some slots of the source are copied by no group.
  std::string lost_track;             // Why a failover or a slot move of the source would not be followed.
  std::vector<std::string> uncopied;  // A sentence for each user or setting that is not as the source has it.
  bool former_takes_writes = false;
};

using SourceStatuses = std::map<std::string, SourceStatus, std::less<>>;

}  // namespace redoubt::clusterd
