// Many channels over one connection. Each channel is a net::Connection, so its owner need not know of the others.
// - A channel has a window of its own in each direction: one that is not read holds up no other.
// - What the channels write in one turn of the loop leaves in one write.
// - A channel's on_close has the cause kClosed if the peer ended it for good, and kFailed if it was interrupted.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "common/net/connection.h"

namespace redoubt::tunnel {

class Channel : public net::Connection {
 public:
  // The peer will be told, when this is destroyed, that it may try again. Otherwise the end is for good.
  virtual void mark_interrupted() = 0;
  virtual void set_remote(net::Address remote) = 0;  // At first it is the link's.

 protected:
  using Connection::Connection;
};

class Multiplexer {
 public:
  static constexpr std::size_t kWindowBytes = 256 * 1024;

  struct Handlers {
    // Unset on the side that opens them.
    std::function<void(std::unique_ptr<Channel>, std::string_view details)> on_open;
    std::function<void(std::string_view)> on_notice;
    std::function<void(const net::Disconnect&)> on_close;  // The last call. It may destroy the multiplexer.
  };

  Multiplexer(net::Scheduler& scheduler, std::unique_ptr<net::Connection> link, Handlers handlers);
  ~Multiplexer();  // Interrupts the channels. They may outlive it.

  std::unique_ptr<Channel> open(std::string_view details);  // Call start() on it next.
  void notify(std::string_view notice);

  const net::Connection& link() const;
  std::size_t channels() const;
  std::uint64_t bytes_received() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace redoubt::tunnel
