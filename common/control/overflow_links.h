// Where a connection goes when there is no room for another client. If its first request opens one of the fleet's
// links it is passed on, so that clients cannot lock the fleet out. Any other is refused.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "common/control/handshake.h"

namespace redoubt::control {

constexpr Millis kTimeToAskForLink{500};  // A link speaks as soon as it has connected.
constexpr std::size_t kLongestLinkRequest = 4096;

bool is_link_request(std::span<const std::string_view> request);

class OverflowLinks {
 public:
  struct Handlers {
    // The request has been consumed, as Handshake::accept() wants. An error is the reply, and the connection stays.
    std::function<Status(std::unique_ptr<net::Connection>&, Greeting)> on_link;
    std::function<void()> on_refusal;
  };

  OverflowLinks(net::EventLoop& loop, Handlers handlers);
  ~OverflowLinks();

  void take(std::unique_ptr<net::Connection> connection);

 private:
  struct Waiting;
  using Place = std::list<Waiting>::iterator;

  void read(Place place);
  void refuse(Place place, std::string_view reason);

  net::EventLoop& loop_;
  Handlers handlers_;
  std::list<Waiting> waiting_;  // The oldest first.
};

}  // namespace redoubt::control
