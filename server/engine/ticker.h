// The beat that drives background work.
#pragma once

#include <cstdint>

#include "common/base/signal.h"
#include "common/net/scheduler.h"

namespace redoubt::server {

struct KeyspaceContext;
struct Registry;

class Ticker {
 public:
  Ticker(Registry& registry, net::Scheduler& scheduler, KeyspaceContext& keyspace);
  void start();

  std::int64_t hz() const { return hz_; }
  Seconds uptime() const { return std::chrono::floor<Seconds>(clock_.now() - started_); }

  Signal<> tick;  // hz() times a second, but never during a command. Keep each step short.

 private:
  const Clock& clock_;
  KeyspaceContext& keyspace_;
  Instant started_;
  net::Timer timer_;
  std::int64_t hz_ = 10;
};

}  // namespace redoubt::server
