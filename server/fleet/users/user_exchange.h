// Carries SharedUsers' note between a primary and its replicas, and between neighbouring primaries of a cluster.
// A node dials each neighbour that is not known to hold its present note. Each sends its own, [<note>], and merges the
// other's, and the link closes. Once all agree there are no links.
// - A replica that is new, or in a new run, is fed only once it has shown that it holds the primary's users.
// - A node that has joined a cluster serves no data until it holds the cluster's.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "common/control/handshake.h"
#include "common/topology/node_view.h"
#include "server/engine/gate.h"

namespace redoubt::server {

class Dispatcher;
class Effects;
class Membership;
class ReplicaFeeds;
class SharedUsers;
struct Registry;

class UserExchange final : private Gate {
 public:
  UserExchange(Registry& registry, net::EventLoop& loop, Dispatcher& dispatcher, Effects& effects, ReplicaFeeds& feeds,
               Membership& membership, SharedUsers& users);
  void start();  // After Membership has started.

 private:
  struct Neighbour {
    explicit Neighbour(net::EventLoop& loop) : timer(loop) {}

    net::Address address;
    bool agrees = false;
    bool has_shown_users = false;  // It has sent a note that this node had nothing to add to.
    bool came_later = false;       // It joined after this node became its primary.
    Millis pause{};                // Before the next attempt.
    net::Timer timer;              // Ends the pause, or an attempt that takes too long.
    std::unique_ptr<control::Handshake> handshake;
    std::unique_ptr<net::Connection> link;
  };

  Verdict admit(const Request& request) override;
  bool may_feed(const topology::Member& member, bool needs_copy) const;
  void replicate_users();
  void follow(const topology::NodeView& view);
  void schedule(const topology::Member& member, Neighbour& neighbour);
  void dial(const topology::Member& member, Neighbour& neighbour);
  void hang_up(topology::Member member);
  void answer(control::Handshake::Opened opened);
  // Nothing until the peer's note is whole; then whether it was taken.
  std::optional<bool> take_note(net::Connection& link, const topology::Member& peer);

  net::EventLoop& loop_;
  Dispatcher& dispatcher_;
  Effects& effects_;
  ReplicaFeeds& feeds_;
  const Membership& membership_;
  SharedUsers& users_;
  std::map<topology::Member, Neighbour> neighbours_;
  std::list<std::unique_ptr<net::Connection>> callers_;
  bool was_primary_ = false;
};

}  // namespace redoubt::server
