// Carries out what MoveTarget decides. It exists on a primary while the view shows the intent.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/signal.h"
#include "common/net/connection.h"
#include "common/resp/request_parser.h"
#include "server/engine/client.h"
#include "server/fleet/cluster/holder_disks.h"
#include "server/fleet/cluster/imported_definitions.h"
#include "server/fleet/cluster/move_services.h"
#include "server/fleet/membership/proposal_retry.h"
#include "server/protocol/move_target.h"

namespace redoubt::server {

class IncomingMove {
 public:
  IncomingMove(const MoveServices& services, ImportedDefinitions& imported, const Signal<>& arrived,
               topology::MoveIntent intent, bool joining);

  const topology::MoveIntent& intent() const { return intent_; }
  bool covers(Slot slot) const { return intent_.slots.contains(slot); }
  const MoveTarget& state() const { return target_; }
  bool has_unsaved_writes() const { return unsaved_; }

  // A link from the source's primary that has named this move. Only between commands.
  void offer(std::unique_ptr<net::Connection> link);
  void wake() { stepper_.soon(); }
  void abandon(std::string reason);

 private:
  void step();
  void give_up(const Error& cause);
  void check_disks();
  Result<bool> make_room();
  Status apply_some();
  Status apply(resp::Argv command);
  void await_replicas();
  void act(MoveTarget::Actions actions);

  const MoveServices& services_;
  ImportedDefinitions& imported_;
  const Signal<>& arrived_;
  topology::MoveIntent intent_;
  bool joining_;  // The group has no slots yet.
  MoveTarget target_;
  net::DeferredTask stepper_;
  net::Timer room_wait_;
  Client client_;
  std::unique_ptr<net::Connection> link_;
  bool link_lost_ = false;
  resp::RequestParser parser_;
  std::vector<std::string_view> arguments_;
  topology::Position replicated_;
  std::optional<HolderDisks::SaveId> save_;
  bool unsaved_ = true;
  bool hopeless_ = false;
  std::unique_ptr<ProposalRetry> proposal_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace redoubt::server
