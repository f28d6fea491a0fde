// A computer that runs redoubt-proxy.
#pragma once

#include "proxy/daemon/daemon.h"
#include "tests/sim/hosts/host.h"

namespace redoubt::sim {

class ProxyHost final : public Host {
 public:
  using Host::Host;

  // Null unless it is up and has not been told to stop. No two runs have the same.
  proxy::Daemon* serving() const { return is_up() && !is_draining_ ? daemon_ : nullptr; }
  void terminate();  // SIGTERM.

  proxy::Configuration configuration;
  std::vector<std::size_t> keys;  // Those of the group or cluster that it serves.

 private:
  void boot(VirtualMachine& machine) override;

  proxy::Daemon* daemon_ = nullptr;
  bool is_draining_ = false;
};

}  // namespace redoubt::sim
