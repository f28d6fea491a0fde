// Carries SharedUsers' note between a primary and its replicas, and between the primaries of a cluster.
// A node dials each neighbour that is not known to hold its present note. Each sends its own, [<note>], and merges the
// other's, and the link closes. Once all agree there are no links.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "common/control/handshake.h"
#include "common/topology/node_view.h"
#include "server/core/server.h"

namespace redoubt::server {

class SharedUsers;

class UserExchange final : public Module {
 public:
  explicit UserExchange(Server& server);
  void start() override;

 private:
  struct Neighbour {
    explicit Neighbour(net::EventLoop& loop) : timer(loop) {}

    net::Address address;
    bool agrees = false;
    Millis pause{};    // Before the next attempt.
    net::Timer timer;  // Runs out the pause, or an attempt's time.
    std::unique_ptr<control::Handshake> handshake;
    std::unique_ptr<net::Connection> link;
  };

  void follow(const topology::NodeView& view);
  void schedule(const topology::Member& member, Neighbour& neighbour);
  void dial(const topology::Member& member, Neighbour& neighbour);
  void hang_up(topology::Member member);
  void answer(control::Handshake::Opened opened);
  // Nothing until the peer's note is whole; then whether it was taken.
  std::optional<bool> take_note(net::Connection& link, const topology::Member& peer);

  Server& server_;
  SharedUsers& users_;
  std::map<topology::Member, Neighbour> neighbours_;
  std::list<std::unique_ptr<net::Connection>> callers_;
};

}  // namespace redoubt::server
