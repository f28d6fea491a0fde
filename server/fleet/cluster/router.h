// Decides whether a command's slot is served here and now: MOVED, CROSSSLOT, and the waits of a move.
#pragma once

#include <optional>

#include "common/base/slot.h"
#include "server/engine/client.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Cluster;
class Dispatcher;

class Router final : public Gate {
 public:
  Router(const Dispatcher& dispatcher, Cluster& cluster) : dispatcher_(dispatcher), cluster_(cluster) {}

  Verdict admit(const Request& request) override;
  void forget_clients() { last_client_ = {}; }

 private:
  Verdict admit_flush(const Request& request);
  bool must_wait_for_move(const Request& request, bool has_keys) const;
  Verdict admit_slot(const Request& request, Slot slot) const;
  void observe(const Request& request, Slot slot, bool crosses);

  const Dispatcher& dispatcher_;
  Cluster& cluster_;
  ClientId last_client_{};           // Its host is already on the readiness report.
  std::optional<Slot> script_slot_;  // Of the running script's keys so far.
};

}  // namespace redoubt::server
