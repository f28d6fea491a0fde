// Where a proxy finds a group, or the groups of a cluster. The sentinels make it from the topology.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/slot_set.h"
#include "common/net/address.h"

namespace redoubt::tunnel {

struct ReplicaRoute {
  net::Address address;
  std::string zone;
  bool readable = false;  // It is offered to readers: in sync, and not in maintenance.

  bool operator==(const ReplicaRoute&) const = default;
};

struct GroupRoute {
  std::string name;
  std::string id;  // The text of its topology::GroupId.
  std::uint64_t epoch = 0;
  net::Address primary;
  std::string primary_zone;
  std::vector<ReplicaRoute> replicas;
  SlotSet slots;  // All of them, for a group outside a cluster.

  bool operator==(const GroupRoute&) const = default;
};

// A group and a cluster may share a name. One of these before it says which is meant.
constexpr std::string_view kGroupPrefix = "group/";
constexpr std::string_view kClusterPrefix = "cluster/";
std::string_view without_prefix(std::string_view name);

// What a proxy was configured with.
struct RouteSettings {
  std::string name;
  std::vector<net::Address> sentinels;

  bool operator==(const RouteSettings&) const = default;
};

struct Routes {
  std::uint64_t version = 0;       // The topology's.
  std::string cluster;             // Empty for a group outside a cluster.
  bool spread = false;             // The nodes hold each request to one slot.
  std::vector<GroupRoute> groups;  // By name. Each slot has exactly one owner.
  std::string fleet;               // The text of its topology::FleetId. Versions compare only within one fleet.
  std::string id;                  // Of the group or cluster. Never the same for two, even of one name.
  std::vector<net::Address> sentinels;
  RouteSettings found_with;  // The proxy fills this in, so that it can tell whether its file still applies.

  bool operator==(const Routes&) const = default;
};

// JSON, for the sentinels' reply and for a proxy's file.
std::string encode_routes(const Routes& routes);
// Refuses routes that break the rules above. Fields that it does not know are ignored.
Result<Routes> decode_routes(std::string_view text);

}  // namespace redoubt::tunnel
