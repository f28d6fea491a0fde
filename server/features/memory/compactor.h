// Gives memory back after deletions that leave a few blocks in each of many slabs, by moving those blocks together.
// It works in slices short enough that no client notices, and rests while a forked child shares the pages.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/net/threads.h"
#include "server/engine/registry.h"

namespace redoubt::server {

class Databases;
class Ticker;

class Compactor {
 public:
  Compactor(Registry& registry, net::Scheduler& scheduler, const net::Threads& threads, Ticker& ticker,
            Databases& databases);

 private:
  bool worth_a_pass();
  void run_slice();
  void step();
  void end_pass();

  const Clock& clock_;
  const net::Threads& threads_;
  Databases& databases_;
  const LatencyEvents& took_;
  net::Timer next_slice_;
  bool enabled_ = true;
  bool passing_ = false;
  std::size_t left_vacant_ = 0;  // What the last pass could not free, which is no reason for another.
  std::size_t slabs_before_pass_ = 0;
  int db_ = 0;
  std::uint64_t cursor_ = 0;
  std::vector<std::string> keys_;  // Found before the cursor, and still to do. The last is done up to `position_`.
  std::uint32_t position_ = 0;
  bool scanned_ = false;
  Micros spent_{0};
};

}  // namespace redoubt::server
