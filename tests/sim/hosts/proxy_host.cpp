#include "tests/sim/hosts/proxy_host.h"

#include <utility>

namespace redoubt::sim {

void ProxyHost::terminate() {
  post([this] {
    if (!std::exchange(is_draining_, true)) daemon_->drain([this] { world_.exit("it stopped"); });
  });
}

void ProxyHost::boot(VirtualMachine& machine) {
  is_draining_ = false;
  daemon_ = new proxy::Daemon(machine.machine(), configuration);
}

}  // namespace redoubt::sim
