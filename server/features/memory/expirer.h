// Deletes keys, and parts of keys, whose time has passed although nobody asks for them.
// It visits only slots that have something due, in slices short enough that no client notices.
#pragma once

#include <functional>
#include <optional>

#include "common/net/scheduler.h"
#include "server/data/keyspace/db.h"
#include "server/engine/registry.h"

namespace redoubt::server {

class Databases;
class Dispatcher;
class Ticker;

class Expirer {
 public:
  Expirer(Registry& registry, net::Scheduler& scheduler, Ticker& ticker, Databases& databases, Dispatcher& dispatcher);

  // For a key whose Object::next_deadline() has passed. Removes a bounded number of parts, and the key if none is left.
  std::function<void(Db&, const Key&)> on_parts_due;

 private:
  struct Yield {
    std::size_t seen = 0;
    std::size_t due = 0;
  };

  void run_slice();
  bool step(Yield& yield);  // False at the end of a pass over all databases.
  void sweep_segment(Db& db, Yield& yield);

  const Clock& clock_;
  Databases& databases_;
  const KeyspaceContext& keyspace_;
  Dispatcher& dispatcher_;
  const LatencyEvents& took_;
  net::Timer next_slice_;
  std::int64_t effort_ = 1;
  int db_ = 0;
  std::size_t next_slot_ = 0;
  std::optional<Slot> slot_;  // Being swept, up to `position_`.
  std::uint32_t position_ = 0;
  Micros spent_{0};
};

}  // namespace redoubt::server
