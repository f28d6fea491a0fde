// What a node says of itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/net/address.h"
#include "common/topology/cluster.h"
#include "common/topology/group_changes.h"
#include "common/topology/view_mark.h"

namespace redoubt::control {

enum class NodeRole { kNone, kPrimary, kReplica };
BOOST_DESCRIBE_ENUM(NodeRole, kNone, kPrimary, kReplica)

// What a node's settings have it keep on disk, weakest first.
enum class Keeping { kNothing, kSnapshots, kLog, kSyncedLog };
BOOST_DESCRIBE_ENUM(Keeping, kNothing, kSnapshots, kLog, kSyncedLog)

// A member of the node's group that it has stopped hearing from.
struct Silence {
  topology::NodeId node;
  Millis timeout{};      // What the node had waited by then. 0 if the link closed.
  Micros worst_delay{};  // Of those that the link had lately shown.

  bool operator==(const Silence&) const = default;
};
REDOUBT_RECORD(Silence, node, timeout, worst_delay)

// A replica that its primary keeps out of the in-sync set for now, though it is connected.
struct Exclusion {
  topology::NodeId node;
  std::string reason;  // Such as "it kept replies waiting".

  bool operator==(const Exclusion&) const = default;
};
REDOUBT_RECORD(Exclusion, node, reason)

// The answer to a Ping. Also sent unasked, on every control link, when anything but a running figure changes.
struct NodeStatus {
  std::uint64_t ping = 0;  // The sequence of the Ping that this answers, or 0.
  topology::NodeId node;
  topology::RunId run;
  topology::FleetId fleet;   // Empty until its first view.
  topology::Version view{};  // Of the newest view applied in this run.
  std::string group;         // By that view, as are the next two.
  topology::Epoch epoch{};
  NodeRole role = NodeRole::kNone;
  bool managed = false;
  std::optional<topology::ViewMark> seen;  // Of the newest view applied in any run.
  // Of the view that a MapChange can build on, or 0 if it must be whole. Nothing from a release that knows no
  // MapChange.
  std::optional<topology::Version> map_base;

  topology::Position position;  // Of the data held, also when it was loaded from disk.
  bool loading = false;         // Still reading its disk at start-up, so `position` and the next two are not final.
  bool holds_data = false;      // Has keys or functions, or files that it cannot read.
  bool has_copy = false;   // Its data is a whole copy of the group's at `position`: never before a first copy ends.
  bool link_up = false;    // A replica: it is following its primary's stream.
  bool followed = false;   // It has followed a primary in this run, so its data is not merely what its disk held.
  bool confirmed = false;  // A primary: its replicas confirm it (sync), or it has not fenced itself (async).

  std::optional<net::Address> announced;  // From replica-announce-ip and -port.
  std::vector<topology::MoveReport> moves;
  std::optional<Keeping> keeps;
  topology::GroupId home;               // The group that its directory, or else its data, belongs to.
  std::vector<topology::RunId> proves;  // Earlier runs of which its files held everything that they confirmed.
  std::uint64_t memory_limit = 0;       // Its maxmemory.
  bool overfull = false;                // Its data is well over that.
  bool evicts = false;                  // Its policy is not noeviction.
  bool disk_failing = false;            // As a primary it would refuse writes.
  std::string fault;                    // Why it cannot hold a copy of its group's data.
  std::vector<std::string> set_aside;   // The paths of the data that it kept rather than discard.

  std::optional<topology::Site> site;

  std::optional<topology::DropInSync> asks_drop;  // A primary's request, which so reaches every sentinel at once.
  std::vector<Exclusion> keeps_out;

  // The heartbeat's thread adds the rest. A member that is in neither list has not been heard yet, or is being asked.
  std::vector<topology::NodeId> hears;
  std::vector<Silence> misses;
  bool disk_hung = false;  // A write or a sync of its AOF has been under way for far longer than is usual.
  bool busy = false;       // With a long command or its disk, so it may not have applied all that it has received.

  bool is_hearing(const topology::NodeId& other) const { return std::ranges::count(hears, other) > 0; }
  const Silence* silence_of(const topology::NodeId& other) const {
    const auto found = std::ranges::find(misses, other, &Silence::node);
    return found == misses.end() ? nullptr : &*found;
  }

  bool operator==(const NodeStatus&) const = default;
};
REDOUBT_RECORD(NodeStatus, ping, node, run, fleet, view, group, epoch, role, managed, seen, map_base, position, loading,
               holds_data, has_copy, link_up, followed, confirmed, announced, moves, keeps, home, proves, memory_limit,
               overfull, evicts, disk_failing, fault, set_aside, site, asks_drop, keeps_out, hears, misses, disk_hung,
               busy)

// Leaves out what changes whenever any group of the node's cluster does, which is no news of the node itself.
inline NodeStatus without_map_version(NodeStatus status) {
  if (!status.map_base || status.map_base == topology::Version{}) return status;
  status.view = {};
  status.map_base.reset();
  if (status.seen) status.seen->version = {};
  return status;
}

}  // namespace redoubt::control
