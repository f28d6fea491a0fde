// Keeps the node under the limits of its cgroup, its address space and its host, whatever maxmemory says.
// - Near one, writes that add data are refused. Reads and deletes go on, and so does the stream from a primary.
// - Nearer still, buffers may not grow, and the clients with the largest are closed.
// - The limits are read every second, more often near one, and whenever the node has grown by a part of its room.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "common/base/clock.h"
#include "server/engine/buffer_budget.h"
#include "server/engine/gate.h"
#include "server/features/memory/memory_gauge.h"
#include "server/features/memory/pressure.h"

namespace redoubt::server {

class Clients;
class Databases;
class Dispatcher;
class Evictor;
class InfoWriter;
class Ticker;
struct NodeFacts;
struct Registry;

class MemoryGuard final : public BufferBudget, private Gate {
 public:
  MemoryGuard(Registry& registry, const Clock& clock, Ticker& ticker, const NodeFacts& facts, MemoryGauge& gauge,
              const Databases& databases, Clients& clients, Dispatcher& dispatcher, const Evictor& evictor);
  void start();

  // Cheap, unless the node has grown enough for the limits to be read again.
  void check() override;
  // Refuses with -OOM if the data may not grow by this much.
  Status check_room(std::size_t bytes = 0);
  std::size_t room_for_value();  // The largest new value that both the ceilings and maxmemory allow.
  bool has_room_for_buffer(std::size_t bytes) override;
  Error refusal() const override;
  std::size_t maxmemory() const override;

 private:
  Verdict admit(const Request& request) override;
  std::int64_t used_now() const { return static_cast<std::int64_t>(gauge_.used()); }
  std::size_t room_for_data();
  void note_refusal(std::size_t bytes);
  void tick();
  void measure(std::int64_t wanted = 0);  // Gives back what is free, if less than that much is left.
  void read_tightest();
  void write_info(InfoWriter& info) const;

  const Clock& clock_;
  const NodeFacts& facts_;
  MemoryGauge& gauge_;
  const Databases& databases_;
  Clients& clients_;
  const Evictor& evictor_;
  Ceiling tightest_;
  Pressure pressure_;
  Instant measured_at_;
  // The ceilings are read again once the memory in use leaves the range between these two.
  std::int64_t least_used_ = 0;
  std::int64_t most_used_ = 0;
  std::int64_t step_ = 0;
  std::int64_t full_at_ = Ceiling::kUnlimited;
  std::uint64_t refused_ = 0;
  // Large writes are refused while small ones still fit. For an operator the ceiling has then been reached too.
  struct Shortage {
    Instant at;
    std::int64_t room;
  };
  std::optional<Shortage> shortage_;
  Instant next_warning_;
};

}  // namespace redoubt::server
