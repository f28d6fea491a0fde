#include "server/protocol/routing.h"

namespace redoubt::server {
namespace {

// While the owner of some slots is in doubt, an answer that spans slots could count them twice or not at all. A script
// may use keys that it does not declare, and cannot wait once it has begun.
bool must_wait_for_move(const MoveActivity& moves, const RoutedRequest& request) {
  if (moves.owner_in_doubt()) return !request.from_script && request.reaches_any_slot;
  return moves.outgoing.slows_writers && !request.slot && request.may_write && request.runs_script;
}

bool replica_serves(const RoutedRequest& request, bool strict) {
  if (request.names_channels) return !request.may_write;
  if (request.writes) return false;
  if (request.accepts_replica) return true;
  // Sentinel clients read from replicas without saying READONLY.
  return !strict && (request.only_reads || !request.may_write);
}

Route route_to_slot(const ClusterMap& map, const MoveActivity& moves, const RoutedRequest& request) {
  const Route redirect = request.from_script ? Route::kNotLocalToScript : Route::kMoved;
  if (&map.owner(*request.slot) != &map.own()) {
    const bool is_arriving = moves.incoming.holds_slots && moves.incoming.covers_slot;
    return is_arriving && !request.from_script ? Route::kWait : redirect;
  }
  if (!map.is_primary()) {
    if (moves.dropped_slot) return redirect;
    return request.from_script || replica_serves(request, map.strict()) ? Route::kServe : redirect;
  }
  if (!moves.outgoing.covers_slot) return Route::kServe;
  if (moves.outgoing.holds_slots) return request.from_script ? Route::kNotLocalToScript : Route::kWait;
  return moves.outgoing.slows_writers && request.may_write ? Route::kWait : Route::kServe;
}

}  // namespace

Route route(const ClusterMap& map, const MoveActivity& moves, const RoutedRequest& request) {
  // A flush would reach only one side's copy of the slots, so the move has to be gone first.
  if (moves.is_moving() && request.flushes)
    return request.from_script ? Route::kFlushInScript : Route::kAbortMovesAndWait;
  if (must_wait_for_move(moves, request)) return Route::kWait;
  if (!request.slot) return Route::kServe;
  if (map.strict() && request.crosses_slots) return Route::kCrossSlot;
  if (map.strict() && request.in_other_database) return Route::kWrongDatabase;
  return route_to_slot(map, moves, request);
}

}  // namespace redoubt::server
