// How the proxy treats its clients.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/base/time.h"

namespace redoubt::proxy {

struct Options {
  // The nodes must keep a session for longer than a request can wait for it.
  static constexpr Millis kLongestRequestTimeout{120'000};

  std::string label;               // What the nodes list this proxy as. See tunnel::is_label().
  Millis request_timeout{30'000};  // How long a request waits for a primary that takes it.
  Seconds idle_timeout{0};         // Zero means none.
  std::size_t max_clients = 10'000;
  std::int64_t max_bulk_bytes = 512 << 20;
  std::size_t query_buffer_bytes = 1 << 30;  // The waiting requests of one client.
  std::size_t buffer_bytes = 2048ULL << 20;  // The requests and replies of all clients together.
  std::string replica_zone;                  // If set, reads may go to a replica in this zone.
};

}  // namespace redoubt::proxy
