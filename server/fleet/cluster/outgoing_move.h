// Carries out what MoveSource decides. It exists on a primary while the view shows the intent.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/control/handshake.h"
#include "server/data/keyspace/key_table.h"
#include "server/engine/effects.h"
#include "server/fleet/cluster/kept_writes.h"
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
  // `on_hold` is called when the hold begins, which the sentinels must hear of at once.
  OutgoingMove(const MoveServices& services, topology::MoveIntent intent, const MapShard& target,
               std::function<void()> on_hold);
  ~OutgoingMove() override;

  topology::MoveId id() const { return intent_.id; }
  bool covers(Slot slot) const { return mask_[index_of(slot)]; }
  const MoveSource& state() const { return source_; }

  void update(const topology::MoveIntent& intent);
  void tick();
  void abandon(std::string reason);

 private:
  void on_effects(std::span<const Effect> unit, const Client* source) override;
  bool needs_slots() const override { return true; }

  void opened(Result<control::Handshake::Opened, net::Disconnect> link, const topology::Member& expected);
  void step();
  void read_replies();
  void handle(const resp::Value& reply);
  void start_copy(const SlotSet& slots);
  void follow_copy();
  void pass_boundary();
  void send();
  bool send_copy(Instant now);
  bool send_writes();
  void share_definitions(RequestQueue& queue);
  void act(MoveSource::Action action);

  const MoveServices& services_;
  topology::MoveIntent intent_;
  SlotMask mask_;
  bool target_is_joining_;
  std::function<void()> on_hold_;
  MoveSource source_;
  net::DeferredTask stepper_;
  net::Timer pacer_;
  std::unique_ptr<control::Handshake> handshake_;
  std::unique_ptr<net::Connection> link_;
  std::optional<std::string> link_failure_;
  std::unique_ptr<SlotCopy> copy_;
  RequestQueue preamble_;  // Sent before the copy.
  KeptWrites writes_;
  SharedDefinitions definitions_;
  bool writers_waiting_ = false;
  topology::Position target_position_;
  std::unique_ptr<ProposalRetry> proposal_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace redoubt::server
