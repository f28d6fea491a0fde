// The real MoveSource and MoveTarget, inside models of server/fleet/cluster/outgoing_move.cpp and incoming_move.cpp.
#pragma once

#include <deque>

#include "server/protocol/move_source.h"
#include "server/protocol/move_target.h"
#include "tests/sim/node/node.h"

namespace redoubt::sim {

class Outgoing {
 public:
  Outgoing(NodeProcess& node, Primary& primary, const MoveIntent& intent);

  void update(const MoveIntent& intent);
  void on_write(std::size_t key);
  bool postpones(const Command& command) const;

  MoveId id() const { return intent_.id; }
  const server::MoveSource& state() const { return source_; }

 private:
  bool covers(std::size_t key) const { return intent_.slots.contains(slot_of_key(key)); }
  void receive(const Packet& packet);
  void act(server::MoveSource::Action action);
  void send();

  NodeProcess& node_;
  Primary& primary_;
  MoveIntent intent_;
  Member target_;
  server::MoveSource source_;
  Socket socket_;
  Timer fork_;
  bool copy_ready_ = false;
  std::deque<Packet> copy_;
  std::deque<Packet> writes_;
  Position target_position_;
  std::optional<ProposalRetry> petition_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

class Incoming {
 public:
  Incoming(NodeProcess& node, Primary& primary, MoveIntent intent)
      : node_(node), primary_(primary), intent_(std::move(intent)), disks_(node.world, node.host) {}

  void offer(Socket socket);
  void step();  // Never during a switchover.

  bool covers(std::size_t key) const { return intent_.slots.contains(slot_of_key(key)); }
  const MoveIntent& intent() const { return intent_; }
  const server::MoveTarget& state() const { return target_; }

 private:
  void act(server::MoveTarget::Actions actions);

  NodeProcess& node_;
  Primary& primary_;
  MoveIntent intent_;
  server::MoveTarget target_;
  Socket socket_;
  Timer disks_;  // The holders' saves are only a delay here.
  std::vector<Packet> input_;
  Position replicated_;
  std::optional<ProposalRetry> petition_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace redoubt::sim
