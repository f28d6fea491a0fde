// How a node of a cluster comes to its next view without being sent all of it. No clock, socket or disk.
// - A MapChange is the same for every node of the cluster. Nodes whose own group has changed also get an OwnPart.
// - The result is the very view that view_for() gives for that version, or else the change is not applied. A digest
//   of the whole map proves that, whichever versions the node and the sentinel have skipped.
#pragma once

#include "common/topology/node_view.h"

namespace redoubt::topology {

// The part of a group's outline that failovers and handoffs change. A lost zone sends one for every group to every
// node, so it names nodes by their place in the outline.
struct Standing {
  std::string group;
  Version at{};  // Nothing in the group's own part has changed after this version.
  Epoch epoch{};
  std::size_t primary = 0;
  std::uint64_t in_sync = 0;  // A bit for each node.
  Version handoff{};
};
REDOUBT_RECORD(Standing, group, at, epoch, primary, in_sync, handoff)

// Takes any view of the cluster from `base` on to `version`. With a base of 0 it is the whole map.
struct MapChange {
  FleetId fleet;
  Version base{};
  Version version{};
  int format = kFirstFormat;
  std::vector<SentinelId> voters;
  Cluster cluster;                  // With only the shards whose slots have changed.
  Table<Group> outlines;            // Those that a Standing cannot bring up to date.
  std::vector<Standing> standings;  // Of every group whose own part has changed, unless this is the whole map.
  std::vector<std::string> departed;
  std::uint64_t digest = 0;
};
REDOUBT_RECORD(MapChange, fleet, base, version, format, voters, cluster, outlines, standings, departed, digest)

// Goes ahead of the MapChange of the same version, on the same link.
struct OwnPart {
  Version version{};
  Group group;
  std::vector<MoveIntent> moves;
};
REDOUBT_RECORD(OwnPart, version, group, moves)

Standing standing_of(const Group& outline, Version at);
// Nothing if the standing names a node that the outline lacks.
std::optional<Group> with_standing(Group outline, const Standing& standing);

// A map's digest is the sum of those of its outlines and shards, so that it can be kept up to date.
std::uint64_t digest_of(const Group& outline);
std::uint64_t digest_of(const Shard& shard);

// Nothing if the change does not follow from `held`, or if it needs an `own` part. Either may be null.
std::optional<NodeView> changed_view(const NodeView* held, const MapChange& change, const OwnPart* own);

}  // namespace redoubt::topology
