// The moves that a primary sends and receives: one for each intent of its view. No two of them share a slot.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/base/signal.h"
#include "server/fleet/cluster/move_services.h"
#include "server/protocol/routing.h"

namespace redoubt::server {

class ImportedDefinitions;
class IncomingMove;
class OutgoingMove;

class Moves {
 public:
  Moves(const MoveServices& services, ImportedDefinitions& imported);
  ~Moves();

  // `map` is null outside a cluster. True if slots have arrived with writes that the group's files lack.
  [[nodiscard]] bool follow(const std::vector<topology::MoveIntent>& intents, const ClusterMap* map);
  void tick();
  void wake_incoming();
  void abandon_for_flush();

  // The oldest, or null.
  const OutgoingMove* outgoing() const { return outgoing_.empty() ? nullptr : outgoing_.begin()->second.get(); }
  const IncomingMove* incoming() const { return incoming_.empty() ? nullptr : incoming_.begin()->second.get(); }
  IncomingMove* find_incoming(topology::MoveId id) const;
  SlotSet arriving_slots() const;
  SlotSet arrived_slots() const;  // Those whose end marker has come.
  MoveActivity activity_for(std::optional<Slot> slot) const;

  Signal<> arrived;  // Before the end marker is confirmed.

 private:
  void follow_outgoing(const std::vector<topology::MoveIntent>& intents, const ClusterMap* map);
  bool follow_incoming(const std::vector<topology::MoveIntent>& intents, const ClusterMap* map);
  void report();

  const MoveServices& services_;
  ImportedDefinitions& imported_;
  std::map<topology::MoveId, std::unique_ptr<OutgoingMove>> outgoing_;
  std::map<topology::MoveId, std::unique_ptr<IncomingMove>> incoming_;
};

}  // namespace redoubt::server
