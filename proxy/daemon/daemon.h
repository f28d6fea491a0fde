// A whole proxy on the machine that it is given. The Unix socket and signals belong to main().
#pragma once

#include <functional>
#include <memory>

#include "common/net/machine.h"
#include "proxy/clients/proxy.h"
#include "proxy/daemon/configuration.h"

namespace redoubt::proxy {

class Daemon {
 public:
  // Listens, and starts to look for routes. Throws StartupError.
  Daemon(const net::Machine& machine, Configuration configuration);
  ~Daemon();

  // For a client of a listener that the caller owns.
  void accept(std::unique_ptr<net::Connection> connection);
  // Stops listening for clients and fails the health check. Calls `done` once the last client is closed.
  void drain(std::function<void()> done);

  Proxy& proxy();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace redoubt::proxy
