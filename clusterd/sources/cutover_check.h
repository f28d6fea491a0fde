// Whether a group can leave its outside source and lose nothing. No clock or socket here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clusterd/monitoring/report.h"
#include "clusterd/sources/server_info.h"
#include "common/base/result.h"
#include "common/base/time.h"

namespace redoubt::clusterd::sources {

struct HolderReading {
  net::Address address;
  Result<ServerInfo> info = Error{};
};

// The source is asked first, so a node that is level with it holds all that it had.
struct CutoverReading {
  Instant at;
  Result<ServerInfo> source = Error{};
  bool source_has_sentinels = false;  // Stock ones.
  Result<ServerInfo> primary = Error{};
  std::optional<net::Address> bad_disk;  // That of the primary, which would refuse writes.
  std::vector<HolderReading> replicas;   // Those in sync, any of which a failover could choose.
};

constexpr Seconds kTimeToCatchUp{5};
// By default a source waits 5 s before it starts a copy, and pings every 10 s.
constexpr Seconds kTimeForTheSource{15};

struct CutoverObstacle {
  std::string reason;
  Seconds patience{};  // How long to wait for it to pass by itself.
};
using Obstacle = std::optional<CutoverObstacle>;

// The group follows a source that leads, and that nobody would put another primary in the place of.
Obstacle check_following(const topology::Topology& topology, const topology::Group& group, const CutoverReading& last);
// Enough of the group's nodes hold all that `source` had.
Obstacle check_level(const topology::Group& group, const ServerInfo& source, const CutoverReading& last);
// For a source that cannot be fenced, and so must have been stopped by its operator. `first` is the first reading
// since the group's primary has had its present link and history.
Obstacle check_stopped(const topology::Group& group, const CutoverReading& first, const CutoverReading& last);
// For a source that stands still, and a primary that is level with it.
Obstacle check_key_counts(const ServerInfo& source, const ServerInfo& primary);

}  // namespace redoubt::clusterd::sources
