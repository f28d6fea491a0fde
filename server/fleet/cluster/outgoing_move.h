// Carries out what MoveSource decides. It exists on a primary while the view shows the intent.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "common/base/buffer_memory.h"
#include "common/control/handshake.h"
#include "server/data/keyspace/key_table.h"
#include "server/engine/effects.h"
#include "server/fleet/cluster/move_services.h"
#include "server/fleet/cluster/shared_definitions.h"
#include "server/fleet/membership/proposal_retry.h"
#include "server/protocol/cluster_map.h"
#include "server/protocol/move_source.h"

namespace redoubt::resp {
struct Value;
}

namespace redoubt::server {

class SlotCopy;

class OutgoingMove final : private EffectSink {
 public:
  OutgoingMove(const MoveServices& services, topology::MoveIntent intent, const MapShard& target);
  ~OutgoingMove() override;

  topology::MoveId id() const { return intent_.id; }
  bool covers(Slot slot) const { return mask_[index_of(slot)]; }
  const MoveSource& state() const { return source_; }

  void update(const topology::MoveIntent& intent);
  void tick();
  void abandon(std::string reason);

 private:
  // Bytes in order, kept in pieces so that growing never copies them.
  class Queue {
   public:
    void append(std::string_view bytes);
    std::string_view front() const;
    void consume(std::size_t count);
    std::size_t size() const { return size_; }

   private:
    std::deque<buffer::String> pieces_;
    std::size_t consumed_ = 0;  // Of the first piece.
    std::size_t size_ = 0;
  };

  void on_effects(std::span<const Effect> unit, const Client* source) override;
  bool needs_slots() const override { return true; }

  void opened(Result<control::Handshake::Opened, net::Disconnect> link, const topology::Member& expected);
  void step();
  void read_replies();
  void handle(const resp::Value& reply);
  void follow_copy();
  void send();
  void share_definitions(Queue& queue);
  void act(MoveSource::Action action);

  const MoveServices& services_;
  topology::MoveIntent intent_;
  SlotMask mask_;
  bool target_is_joining_;
  MoveSource source_;
  net::DeferredTask stepper_;
  net::Timer pacer_;
  std::unique_ptr<control::Handshake> handshake_;
  std::unique_ptr<net::Connection> link_;
  std::optional<std::string> link_failure_;
  std::unique_ptr<SlotCopy> copy_;
  Queue preamble_;  // Sent before the copy.
  Queue writes_;    // Sent after it.
  SharedDefinitions definitions_;
  bool writers_waiting_ = false;
  topology::Position target_position_;
  std::unique_ptr<ProposalRetry> proposal_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace redoubt::server
