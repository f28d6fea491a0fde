// All of a proxy but its listeners and its link to the sentinels: the clients, and the links that they share.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/random.h"
#include "common/net/event_loop.h"
#include "common/tunnel/routes.h"
#include "proxy/clients/options.h"
#include "proxy/clients/stats.h"

namespace redoubt::proxy {

class Client;
struct Context;

class Proxy {
 public:
  struct GroupStatus {
    std::string name;
    std::size_t slots = 0;
    std::optional<net::Address> primary;  // While the link to it is up.
    std::string trouble;                  // Why it is not.
  };
  struct Status {
    std::string trouble;  // Why there are no routes.
    std::vector<GroupStatus> groups;
    std::size_t clients = 0;
    std::size_t waiting_clients = 0;  // They have a request that no primary has taken yet.
    std::size_t buffer_bytes = 0;     // As of the last check.
    bool draining = false;
  };

  // With a context, it speaks TLS to the nodes.
  Proxy(net::EventLoop& loop, Entropy& entropy, Options options, const tls::Context* node_tls);
  ~Proxy();

  void follow(const tunnel::Routes& routes);
  // Why there are no routes, for the errors that clients get. Routes that it has stay in use.
  void explain_no_routes(std::string cause);

  void accept(std::unique_ptr<net::Connection> connection);
  // Closes each client once it has its replies, then calls `done`: after `timeout` at the latest.
  void drain(Millis timeout, std::function<void()> done);

  Status status() const;
  const Stats& stats() const;
  Context& context() { return *context_; }

 private:
  void tick();
  void enforce_buffer_limit();
  void poll_stalled();
  void wake_clients();
  void reap();

  std::unique_ptr<Context> context_;
  net::Timer ticker_;
  net::Timer buffer_ticker_;
  net::Timer poller_;
  net::Timer drain_timer_;
  net::DeferredTask waker_;
  net::DeferredTask reaper_;
  std::function<void()> on_drained_;
  std::uint64_t last_id_;
  std::size_t buffer_bytes_ = 0;
  bool draining_ = false;
};

}  // namespace redoubt::proxy
