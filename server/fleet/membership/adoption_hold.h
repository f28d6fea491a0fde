// Keeps an empty node empty while it is made a replica, which would wipe whatever it had been given meanwhile.
// A node outside a group cannot learn that the change will never come, so writes are held for only 5 seconds. If it is
// given data after that, it refuses to join.
#pragma once

#include <functional>
#include <optional>

#include "common/base/result.h"
#include "common/net/scheduler.h"
#include "common/topology/node_view.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
class Persistence;
struct Registry;

class AdoptionHold final : private Gate {
 public:
  AdoptionHold(Registry& registry, net::Scheduler& scheduler, Dispatcher& dispatcher, const Persistence& persistence);

  bool holds_data() const;
  // Holds writes, if the node is empty, for a change that comes after `version`.
  Status hold(topology::Version version);
  void release();
  // The node is to keep its data, or an operator has agreed to lose it.
  void waive();
  // For a view that names this run, before the node acts on it.
  bool permits(const topology::NodeView& view);
  void on_joined(const topology::NodeView& view);  // After it has.

  // The node is about to join a group. If this fails, so does the adoption.
  std::function<Status()> prepare_to_join = [] { return Status(); };
  std::function<Status(const topology::RunId&, const topology::GroupId& home)> discard;  // See DataDiscard.

 private:
  Verdict admit(const Request& request) override;

  Dispatcher& dispatcher_;
  const Persistence& persistence_;
  net::Timer patience_;
  std::optional<topology::Version> empty_after_;
  bool refusing_ = false;
};

}  // namespace redoubt::server
