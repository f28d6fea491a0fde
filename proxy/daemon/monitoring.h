// What a proxy tells those who watch it: its metrics, and whether it should be given clients.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "proxy/clients/proxy.h"

namespace redoubt::proxy {

struct Observation {
  std::string name;
  Proxy::Status status;
  Stats stats;
  std::size_t max_clients = 0;
  std::size_t sentinels_reached = 0;
};

// A line for each reason why it is not healthy.
std::vector<std::string> health_faults(const Proxy::Status& status);
// In Prometheus's text format.
std::string render_metrics(const Observation& seen);

}  // namespace redoubt::proxy
