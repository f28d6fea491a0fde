// Accepts clients, up to maxclients.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/control/overflow_links.h"
#include "server/net/client_connection.h"

namespace redoubt::server {

class Tls;
struct Registry;

class Listeners {
 public:
  struct Port {
    net::Listener::Shared listener;
    const tls::Context* tls = nullptr;
  };

  Listeners(Registry& registry, net::EventLoop& loop, const Tls& tls, const ClientConnection::Services& services);
  void start();
  void announce() const;
  std::vector<std::string> hosts() const;  // That it listens on.
  // For another thread that accepts at these ports too, and passes its clients on.
  std::vector<Port> ports() const;
  void accept(std::unique_ptr<net::Connection> connection);
  // For a client that came through a proxy. If it is refused, the error is its reply, and `channel` is left alone.
  Result<Client*> accept_channel(std::unique_ptr<net::Connection>& channel);
  Client& serve(std::unique_ptr<net::Connection> connection);  // Whatever the limits and protected mode say.

  bool needs_port = true;  // Unless clients have another way in.
  // Whether a new client has to log in. In protected mode, only then may it come from another machine.
  std::function<bool()> needs_login = [] { return false; };
  // Takes over a link of the fleet's that came when there was no room for a client.
  std::function<Status(std::unique_ptr<net::Connection>&, control::Greeting)> on_link;

 private:
  void listen(std::int64_t port, const tls::Context* tls);
  bool is_protected_from(const net::Address& remote) const;
  bool is_full() const;

  net::EventLoop& loop_;
  const Tls& tls_;
  const ClientConnection::Services services_;
  control::OverflowLinks overflow_;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
  std::vector<std::string> bind_ = {"127.0.0.1", "-::1"};
  bool protected_mode_ = true;
  std::int64_t max_clients_ = 10000;
  std::int64_t keepalive_seconds_ = 300;
};

}  // namespace redoubt::server
