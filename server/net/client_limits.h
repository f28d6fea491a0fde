// Closes the clients that idle or hoard memory past the limits, and slows those that send without reading.
#pragma once

#include <cstdint>

#include "common/base/clock.h"

namespace redoubt::server {

class BufferBudget;
class Clients;
class Ticker;
struct Registry;

class ClientLimits {
 public:
  ClientLimits(Registry& registry, const Clock& clock, Ticker& ticker, Clients& clients, BufferBudget& budget);

  // Between two ticks, many clients together could outgrow maxmemory-clients several times over.
  void on_large_client();

 private:
  void check_clients();
  void evict_clients();
  void pace_clients();

  const Clock& clock_;
  const Ticker& ticker_;
  Clients& clients_;
  BufferBudget& budget_;
  std::int64_t idle_seconds_ = 0;
  std::int64_t max_client_memory_ = 0;
  std::size_t memory_at_check_ = 0;
  Instant last_tick_;
  Instant next_check_;
};

}  // namespace redoubt::server
