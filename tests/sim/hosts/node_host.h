// A computer that runs redoubt-server.
#pragma once

#include <string>
#include <vector>

#include "common/base/buffer_memory.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/node_facts.h"
#include "server/engine/registry.h"
#include "server/fleet/membership/membership.h"
#include "server/node.h"
#include "tests/sim/hosts/host.h"
#include "tests/sim/hosts/scenario.h"

namespace redoubt::sim {

class NodeHost final : public Host {
 public:
  using Host::Host;

  server::Node& node() const { return *node_; }  // That of the latest run.
  std::string_view value_of(std::string_view key) const;
  bool has_set_aside(std::string_view value) const;  // In a file that would survive a power cut.
  void terminate();                                  // SIGTERM.

  std::function<std::vector<std::string>()> flags = [] { return std::vector<std::string>(); };  // For each run.
  Signal<server::Node&> wired;             // A run's modules exist, and have not started.
  std::string group = name.substr(0, 1);   // The latest that has listed it, or the one that it is meant for.
  bool fails_next_replayed_write = false;  // As an older release would that lacks the command.
  const std::size_t earlier_buffers = buffer::bytes_in_use();  // Of this process's earlier simulations.
  // For sabotage.
  bool hides_failed_writes = false;
  bool counts_buffers_as_data = false;

 private:
  void boot(VirtualMachine& machine) override;

  server::Node* node_ = nullptr;
};

// A command's entry in the table, for a test to tamper with.
server::Command& command_of(server::Node& node, std::string_view name);

using Handler = std::function<Status(server::Call&)>;
// `around` runs in place of the command's handler, and is given that.
void intercept(server::Node& node, std::string_view name, std::function<Status(server::Call&, const Handler&)> around);

// A node's settings, of which those that should not matter are left to chance.
std::vector<std::string> flags_for(const Scenario& scenario, World& world);

}  // namespace redoubt::sim
