// Accepts connections on the heartbeat's thread while the command thread is busy, so that a sentinel or a member that
// dials then is not kept waiting. Every other connection goes on to the command thread, with its input unread.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "common/control/handshake.h"
#include "server/net/listeners.h"

namespace redoubt::server {

class StandIn {
 public:
  struct Handlers {
    std::function<bool(std::string_view purpose)> serves;
    std::function<void(std::unique_ptr<net::Connection>, control::Greeting)> on_link;
    std::function<void(net::Connection::Detached)> on_other;
  };

  StandIn(net::EventLoop& loop, const std::vector<Listeners::Port>& ports, Handlers handlers);
  ~StandIn();

  void set_accepting(bool accepting);

 private:
  struct Door {
    net::Listener::Shared shared;
    net::Listener::OnAccept on_accept;
  };
  struct Waiting;
  using Place = std::list<Waiting>::iterator;

  void take(std::unique_ptr<net::Connection> connection);
  void sort(Place place, bool is_overdue);

  net::EventLoop& loop_;
  Handlers handlers_;
  std::vector<Door> doors_;
  bool accepting_ = false;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
  std::list<Waiting> waiting_;
};

}  // namespace redoubt::server
