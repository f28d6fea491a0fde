// Turns fully used stretches of memory into huge pages, which make lookups cheaper and a fork many times quicker.
// Left to itself the kernel would also fill sparse stretches, and make the command thread wait while it finds a page.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "common/net/threads.h"

namespace redoubt::server {

class Ticker;
struct Registry;

class HugePages {
 public:
  HugePages(Registry& registry, net::Threads& threads, Ticker& ticker);
  ~HugePages();
  void start();

 private:
  void consider_a_pass();
  void run_pass();  // On the worker's thread.

  net::Threads& threads_;
  Ticker& ticker_;
  bool disabled_ = false;
  std::size_t used_at_last_pass_ = 0;
  std::uint64_t forks_at_last_pass_ = 0;
  std::atomic<bool> passing_ = false;
  std::atomic<bool> interrupted_ = false;
  std::unique_ptr<net::Worker> worker_;
};

}  // namespace redoubt::server
