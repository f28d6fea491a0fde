// Computers that run redoubt-sentinel and redoubt-clusterd.
#pragma once

#include <vector>

#include "sentinel/core/sentinel.h"
#include "tests/sim/hosts/host.h"

namespace redoubt::sim {

constexpr const char* kAdminToken = "the admin token of the simulated fleet";

class SentinelHost final : public Host {
 public:
  using Host::Host;

  const sentinel::Sentinel& sentinel() const { return *sentinel_; }  // While is_up().
  bool has_saved_topology() const;

  std::vector<net::Address> peers;
  Signal<const sentinel::State&> learned;  // It has a newer chosen state.

 private:
  void boot(VirtualMachine& machine) override;

  const sentinel::Sentinel* sentinel_ = nullptr;
};

class ClusterdHost final : public Host {
 public:
  using Host::Host;

  std::vector<net::Address> sentinels;

 private:
  void boot(VirtualMachine& machine) override;
};

}  // namespace redoubt::sim
