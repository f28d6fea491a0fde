// One pass over every group, shared by all the calls that want the fleet's findings, totals, hosts or worst groups.
// - No call is given a checkup from before the latest note_change().
// - After a pass the daemon rests, for longer in a larger fleet. Calls that need a new pass wait for it together, so
//   a storm of changes costs the same however many consoles are open.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/health/health.h"
#include "common/net/scheduler.h"

namespace redoubt::clusterd {

struct FleetTotals {
  std::size_t healthy_groups = 0;
  std::size_t standalone_groups = 0;
  std::size_t nodes = 0;
  std::size_t nodes_up = 0;
  std::int64_t ops_per_second = 0;
  std::int64_t keys = 0;  // Of the primaries, as is the next.
  std::int64_t used_memory = 0;
};

struct Checkup {
  std::vector<Finding> findings;
  std::string summary;
  FleetTotals totals;
  std::vector<GroupState> states;  // In the order of the topology's groups.
  HostMap map;
};

class Checkups {
 public:
  using Reader = std::function<void(const Checkup&)>;

  Checkups(net::Scheduler& loop, std::function<FleetState()> state);

  // The topology, or the health of a node or sentinel, has changed.
  void note_change() { latest_.reset(); }
  // Calls `reader` at once, or after the rest. It must not keep the checkup.
  void read(Reader reader);

 private:
  void examine();

  net::Scheduler& loop_;
  std::function<FleetState()> state_;
  std::optional<Checkup> latest_;
  Instant fresh_until_{};  // Figures change without notice.
  Instant rest_until_{};
  std::vector<Reader> waiting_;  // At most one for each connection.
  net::Timer timer_;
};

}  // namespace redoubt::clusterd
