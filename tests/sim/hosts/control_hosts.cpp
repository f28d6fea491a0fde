#include "tests/sim/hosts/control_hosts.h"

#include "clusterd/daemon.h"
#include "sentinel/daemon/daemon.h"

namespace redoubt::sim {

bool SentinelHost::has_saved_topology() const {
  return disk.durable_image()["sentinel.state"].bytes.find(peers.front().host) != std::string::npos;
}

void SentinelHost::boot(VirtualMachine& machine) {
  sentinel::Configuration configuration{.options = {.address = address(),
                                                    .peers = peers,
                                                    .move_stall_timeout = Seconds(2),
                                                    .move_hold_timeout = Millis(500)},
                                        .bind = {name},
                                        .port = kPort,
                                        .may_found = true,
                                        .secret = {.values = {kFleetSecret}},
                                        .protected_mode = false,
                                        .protected_commands = config::Trust::kEveryone};
  configuration.options.keyring->use(configuration.secret.values);
  const auto stop = [this](int code) { world_.exit(fmt::format("exit code {}", code)); };
  sentinel_ = &(new sentinel::Daemon(machine.machine(), std::move(configuration), stop))->sentinel();
  machine.process.after_task = [this, seen = sentinel::State().header.serial]() mutable {
    const sentinel::State& state = sentinel_->store().state();
    if (std::exchange(seen, state.header.serial) != state.header.serial) learned(state);
  };
}

void ClusterdHost::boot(VirtualMachine& machine) {
  new clusterd::Daemon(machine.machine(), {.listen = address(),
                                           .sentinels = sentinels,
                                           .fleet_secret = {.values = {kFleetSecret}},
                                           .directory = ".",
                                           .admin_token = kAdminToken});
}

}  // namespace redoubt::sim
