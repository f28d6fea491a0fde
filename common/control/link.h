// An authenticated connection that carries messages, in order, one line of JSON each.
// - Handlers run on the loop's thread, never from inside one of these calls; the link may be destroyed inside them.
// - A link does not redial. A peer that leaves kQueueLimit bytes unread, or sends nonsense, is disconnected.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "common/control/handshake.h"
#include "common/control/messages.h"

namespace redoubt::control {

class Link {
 public:
  struct Handlers {
    std::function<void()> on_open;  // peer() is now proved.
    std::function<void(Message)> on_message;
    std::function<void(const net::Disconnect&)> on_close;  // The last call; also for a failed dial or handshake.
    std::function<Status(std::string_view)> on_line;       // If set, takes the lines undecoded, in on_message's place.
  };

  static constexpr std::size_t kQueueLimit = 256 * 1024 * 1024;

  static std::unique_ptr<Link> dial(net::EventLoop& loop, const net::Address& address, Credentials credentials,
                                    Handlers handlers);
  // For a request whose purpose is kControlPurpose. To serve it on another thread, detach() and adopt() it first.
  static std::unique_ptr<Link> accept(net::EventLoop& loop, std::unique_ptr<net::Connection> connection,
                                      Greeting request, Credentials credentials, Handlers handlers);
  ~Link();

  // May be called before on_open; nothing leaves until the peer is proved.
  void send(const Message& message) { send_line(encode(message)); }
  void send_line(std::string line);

  bool is_open() const;
  const Identity& peer() const;
  const net::Address& remote() const;  // Only while open.

 private:
  struct State;
  explicit Link(std::shared_ptr<State> state);
  std::shared_ptr<State> state_;
};

}  // namespace redoubt::control
