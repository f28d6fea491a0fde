// Accepts clients, and closes those that idle or hoard memory past the limits.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/control/lobby.h"
#include "common/net/connection.h"
#include "server/engine/server.h"

namespace redoubt::server {

class Listeners final : public Module {
 public:
  explicit Listeners(Server& server);
  void start() override;
  void announce() const;
  // Between two ticks, many clients together could outgrow maxmemory-clients several times over.
  void on_large_client();
  // Largest first, until those with large buffers hold no more than this together.
  void close_large_clients(std::size_t most_bytes, std::string_view reason);

  // Whether a new client has to log in. In protected mode, only then may it come from another machine.
  std::function<bool()> needs_login = [] { return false; };
  // Takes over a link of the fleet's that came when there was no room for a client.
  std::function<Status(std::unique_ptr<net::Connection>&, control::Greeting)> on_link;

 private:
  void add_settings();
  void listen(std::int64_t port, const tls::Context* tls);
  void accept(std::unique_ptr<net::Connection> connection);
  void check_clients();
  void evict_clients();
  void pace_clients();
  void close_largest(std::size_t most_bytes, std::size_t spared_bytes, std::string_view reason);

  Server& server_;
  control::Lobby lobby_;
  std::vector<std::unique_ptr<net::Listener>> listeners_;
  std::vector<std::string> bind_ = {"127.0.0.1", "-::1"};
  bool protected_mode_ = true;
  std::int64_t max_clients_ = 10000;
  std::int64_t idle_seconds_ = 0;
  std::int64_t keepalive_seconds_ = 300;
  std::int64_t max_client_memory_ = 0;
  std::size_t memory_at_check_ = 0;
  Instant next_check_;
};

}  // namespace redoubt::server
