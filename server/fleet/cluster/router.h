// Asks route() about each command and carries out the answer. It also notes what the load and readiness reports need.
#pragma once

#include <optional>

#include "common/base/slot.h"
#include "server/engine/client.h"
#include "server/engine/gate.h"
#include "server/protocol/routing.h"

namespace redoubt::server {

class Cluster;
class Dispatcher;

class Router final : public Gate {
 public:
  Router(const Dispatcher& dispatcher, Cluster& cluster) : dispatcher_(dispatcher), cluster_(cluster) {}

  Verdict admit(const Request& request) override;
  void forget_clients() { last_client_ = {}; }

 private:
  MoveActivity activity_for(std::optional<Slot> slot) const;
  void observe(const Request& request, Slot slot, bool crosses);

  const Dispatcher& dispatcher_;
  Cluster& cluster_;
  ClientId last_client_{};           // Its host is already on the readiness report.
  std::optional<Slot> script_slot_;  // Of the running script's keys so far.
};

}  // namespace redoubt::server
