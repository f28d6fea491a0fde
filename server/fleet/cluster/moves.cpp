#include "server/fleet/cluster/moves.h"

#include "server/fleet/cluster/incoming_move.h"
#include "server/fleet/cluster/outgoing_move.h"
#include "server/fleet/membership/membership.h"

namespace redoubt::server {
namespace {

using topology::MoveIntent;

bool still_stands(const std::vector<MoveIntent>& intents, topology::MoveId id) {
  return std::ranges::count(intents, id, &MoveIntent::id) > 0;
}

void include_move(MoveActivity::Side& side, const MoveActivity::Side& move) {
  if (side.covers_slot) return;
  if (move.covers_slot) side = move;
  side.exists = true;
  side.holds_slots |= move.holds_slots;
  side.slows_writers |= move.slows_writers;
}

}  // namespace

Moves::Moves(const MoveServices& services, ImportedDefinitions& imported) : services_(services), imported_(imported) {}

Moves::~Moves() = default;

bool Moves::follow(const std::vector<MoveIntent>& intents, const ClusterMap* map) {
  const bool primary = map != nullptr && services_.membership.role().is_primary();
  const std::vector<MoveIntent> none;
  follow_outgoing(primary ? intents : none, map);
  return follow_incoming(primary ? intents : none, map) && primary;
}

void Moves::follow_outgoing(const std::vector<MoveIntent>& intents, const ClusterMap* map) {
  bool changed = std::erase_if(outgoing_, [&](const auto& move) { return !still_stands(intents, move.first); }) > 0;
  for (const MoveIntent& intent : intents) {
    if (intent.source != map->own().group) continue;
    if (const auto known = outgoing_.find(intent.id); known != outgoing_.end()) {
      known->second->update(intent);
      continue;
    }
    outgoing_.emplace(
        intent.id, std::make_unique<OutgoingMove>(services_, intent, *map->find(intent.target), [this] { report(); }));
    changed = true;
  }
  if (changed) report();
}

bool Moves::follow_incoming(const std::vector<MoveIntent>& intents, const ClusterMap* map) {
  bool unsaved = false;
  std::erase_if(incoming_, [&](const auto& entry) {
    if (still_stands(intents, entry.first)) return false;
    const IncomingMove& move = *entry.second;
    unsaved |= map != nullptr && map->own().slots.contains(move.intent().slots) && move.has_unsaved_writes();
    return true;
  });
  wake_incoming();
  for (const MoveIntent& intent : intents) {
    if (intent.target != map->own().group || incoming_.contains(intent.id)) continue;
    incoming_.emplace(intent.id,
                      std::make_unique<IncomingMove>(services_, imported_, arrived, intent, map->own().slots.empty()));
  }
  return unsaved;
}

void Moves::tick() {
  wake_incoming();
  for (const auto& [id, move] : outgoing_) move->tick();
  if (!outgoing_.empty()) report();
}

void Moves::wake_incoming() {
  for (const auto& [id, move] : incoming_) move->wake();
}

void Moves::abandon_for_flush() {
  for (const auto& [id, move] : outgoing_) move->abandon("a client flushed the source");
  for (const auto& [id, move] : incoming_) move->abandon("a client flushed the target");
}

IncomingMove* Moves::find_incoming(topology::MoveId id) const {
  const auto found = incoming_.find(id);
  return found == incoming_.end() ? nullptr : found->second.get();
}

SlotSet Moves::arriving_slots() const {
  SlotSet slots;
  for (const auto& [id, move] : incoming_) slots = std::move(slots) | move->intent().slots;
  return slots;
}

SlotSet Moves::arrived_slots() const {
  SlotSet slots;
  for (const auto& [id, move] : incoming_) {
    if (move->state().holds_slots()) slots = std::move(slots) | move->intent().slots;
  }
  return slots;
}

MoveActivity Moves::activity_for(std::optional<Slot> slot) const {
  MoveActivity activity;
  for (const auto& [id, move] : outgoing_) {
    const MoveSource& state = move->state();
    include_move(activity.outgoing, {.covers_slot = slot && move->covers(*slot),
                                     .holds_slots = state.holds_slots(),
                                     .slows_writers = state.slows_writers()});
    activity.some_move_holds |= state.holds_slots();
  }
  for (const auto& [id, move] : incoming_) {
    const bool holds = move->state().holds_slots();
    include_move(activity.incoming, {.covers_slot = slot && move->covers(*slot), .holds_slots = holds});
    activity.some_move_holds |= holds;
  }
  return activity;
}

void Moves::report() {
  std::vector<topology::MoveReport> reports;
  for (const auto& [id, move] : outgoing_) reports.push_back(move->state().report());
  services_.membership.report_moves(std::move(reports));
}

}  // namespace redoubt::server
