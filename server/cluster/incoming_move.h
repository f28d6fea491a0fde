// Carries out what MoveTarget decides. It exists on a primary while the view shows the intent.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/net/connection.h"
#include "common/resp/request_parser.h"
#include "server/cluster/move_target.h"
#include "server/core/client.h"
#include "server/core/idle_task.h"
#include "server/fleet/petition.h"

namespace redoubt::server {

class IncomingMove {
 public:
  IncomingMove(Server& server, Fleet& fleet, topology::MoveIntent intent);

  const topology::MoveIntent& intent() const { return intent_; }
  bool covers(Slot slot) const { return intent_.slots.contains(slot); }
  const MoveTarget& state() const { return target_; }

  // A link from the source's primary that has named this move. Only between commands.
  void offer(std::unique_ptr<net::Connection> link);
  void wake() { stepper_.soon(); }
  void abandon(std::string reason);

 private:
  void step();
  Status apply_some();
  Status apply(resp::Argv command);
  void act(MoveTarget::Actions actions);

  Server& server_;
  Fleet& fleet_;
  topology::MoveIntent intent_;
  MoveTarget target_;
  IdleTask stepper_;
  Client client_;
  std::unique_ptr<net::Connection> link_;
  bool link_lost_ = false;
  resp::RequestParser parser_;
  std::vector<std::string_view> arguments_;
  topology::Position replicated_;
  bool hopeless_ = false;
  std::optional<Petition> petition_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace redoubt::server
