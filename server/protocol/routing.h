// Whether a node of a cluster serves a request here and now. No clock, socket or disk.
#pragma once

#include <cstdint>
#include <optional>

#include "server/protocol/cluster_map.h"

namespace redoubt::server {

// What the moves under way on this node mean for one request.
struct MoveActivity {
  // The move that covers the request's slot, or else all the moves in that direction together.
  struct Side {
    bool exists = false;
    bool covers_slot = false;  // The request's.
    bool holds_slots = false;
    bool slows_writers = false;
  };
  Side outgoing;
  Side incoming;
  // On a replica whose primary has dropped slots, for a handoff that no view has shown here yet.
  bool dropped_some = false;
  bool dropped_slot = false;
  bool some_move_holds = false;  // Whichever slots it has.

  bool is_moving() const { return outgoing.exists || incoming.exists; }
  bool owner_in_doubt() const {
    return outgoing.holds_slots || incoming.holds_slots || some_move_holds || dropped_some;
  }
};

struct RoutedRequest {
  std::optional<Slot> slot;  // Of its first key or shard channel.
  bool crosses_slots = false;
  bool in_other_database = false;  // Than 0.
  bool from_script = false;
  bool writes = false;
  bool may_write = false;  // As PUBLISH and most scripts may.
  bool only_reads = false;
  bool names_channels = false;
  bool accepts_replica = false;  // Its client has said READONLY.

  // These count the commands that an EXEC would run. They take longer to find out, and each is read only if needed.
  bool flushes = false;           // If is_moving().
  bool runs_script = false;       // If the outgoing move slows writers.
  bool reaches_any_slot = false;  // If owner_in_doubt(). It can use a slot that none of its keys name.
};

enum class Route : std::uint8_t {
  kServe,
  kWait,
  kAbortMovesAndWait,
  kMoved,
  kCrossSlot,
  kWrongDatabase,
  kNotLocalToScript,
  kFlushInScript,
};

Route route(const ClusterMap& map, const MoveActivity& moves, const RoutedRequest& request);

}  // namespace redoubt::server
