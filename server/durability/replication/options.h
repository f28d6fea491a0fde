#pragma once

#include <cstdint>
#include <string>

#include "common/base/time.h"

namespace redoubt::server {

struct ReplicationOptions {
  std::string primary_user;
  std::string primary_password;
  std::string announce_ip;
  std::int64_t announce_port = 0;
  bool announced = true;
  bool read_only = true;
  bool serve_stale_data = true;
  std::int64_t priority = 100;

  std::int64_t backlog_bytes = 10 << 20;
  std::int64_t backlog_ttl_seconds = 3600;
  bool diskless = true;
  std::int64_t diskless_delay_seconds = 5;
  std::int64_t diskless_max_replicas = 0;
  std::int64_t ping_period_seconds = 10;
  std::int64_t timeout_seconds = 60;
  std::int64_t min_replicas = 0;
  std::int64_t min_replicas_lag_seconds = 10;
  std::int64_t shutdown_timeout_seconds = 10;

  std::int64_t port_to_announce(std::int64_t open) const { return announce_port != 0 ? announce_port : open; }
  Seconds timeout() const { return Seconds(timeout_seconds); }
};

}  // namespace redoubt::server
