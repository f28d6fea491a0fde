// What other subsystems see of the fleet that manages this node. Everything here belongs to the command thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/control/handshake.h"
#include "common/control/node_status.h"
#include "common/topology/change.h"
#include "common/topology/node_view.h"
#include "server/protocol/role.h"

namespace redoubt::server {

class Fleet {
 public:
  virtual ~Fleet() = default;

  virtual const topology::Member& self() const = 0;
  virtual const topology::NodeView* view() const = 0;  // Null until this run's first view.
  virtual const Role& role() const = 0;
  // For each newer view, once the role has changed and before any command runs under it.
  virtual void on_view(std::function<void(const topology::NodeView&)> observer) = 0;

  // Asks one sentinel, once. `done` gets nothing on success. After kUnavailable look at the view, and if need be
  // propose again: the next sentinel is asked. The view that shows a change is observed before `done` is called.
  using Proposed = std::function<void(std::optional<topology::Refusal>)>;
  virtual void propose(topology::Change change, Proposed done) = 0;
  virtual void report_moves(std::vector<topology::MoveReport> moves) = 0;

  // For control::Handshake::dial(). Check the peer's id and run against the view.
  virtual control::Credentials credentials() const = 0;
  virtual void accept_links(std::string purpose, std::function<void(control::Handshake::Opened)> handler) = 0;

  // Calls `done`, never from inside this call, once everything written so far is confirmed: in `sync` by the wait set,
  // with enough holders; in `async` by the replicas that respond. Dropped if this node stops being the primary first.
  virtual void when_replicated(std::function<void(topology::Position)> done) = 0;
  // True on a primary that is handing over. Nothing may be written meanwhile.
  virtual bool is_switching_over() const = 0;
};

}  // namespace redoubt::server
