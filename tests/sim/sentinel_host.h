// The real Sentinel, with the simulator in the place of its daemon and journal.
#pragma once

#include "sentinel/core/sentinel.h"
#include "tests/sim/world/surroundings.h"

namespace redoubt::sim {

struct SentinelHost final : Host {
  explicit SentinelHost(Surroundings& surroundings) : around(surroundings) {}

  std::unique_ptr<Process> boot() override;
  void wipe_disk() override;
  sentinel::Sentinel& sentinel() const;  // Only while its process runs.

  Surroundings& around;
  std::vector<net::Address> peers;
  SentinelId id;
  sentinel::Saved saved;
  std::optional<sentinel::Saved> earlier;  // What a sabotaged disk goes back to.
};

}  // namespace redoubt::sim
