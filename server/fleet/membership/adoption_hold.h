// Keeps an empty node empty while it is made a replica, which would wipe whatever it had been given meanwhile.
// A node outside a group cannot learn that the change will never come, so the hold ends by itself. What remains is the
// condition: the node joins only if it is still empty. Add it after Membership.
#pragma once

#include <optional>

#include "common/base/result.h"
#include "common/net/event_loop.h"
#include "common/topology/node_view.h"
#include "server/engine/gate.h"
#include "server/engine/server.h"

namespace redoubt::server {

class AdoptionHold final : public Module, private Gate {
 public:
  explicit AdoptionHold(Server& server);
  void start() override;

  bool holds_data() const;
  // Holds writes, if the node is empty, for a change that comes after `version`.
  Status hold(topology::Version version);
  void release();
  // The node is to keep its data, or an operator has agreed to lose it.
  void waive();
  // For a view that names this run, before the node acts on it.
  bool permits(const topology::NodeView& view);

 private:
  Verdict admit(const Request& request) override;

  Server& server_;
  net::Timer patience_;
  std::optional<topology::Version> empty_after_;
  bool refusing_ = false;
};

}  // namespace redoubt::server
