// Turns fully used stretches of memory into huge pages, which make lookups cheaper and a fork many times quicker.
// Left to itself the kernel would also fill sparse stretches, and make the command thread wait while it finds a page.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "common/net/event_loop.h"
#include "server/engine/server.h"

namespace redoubt::server {

class HugePages final : public Module {
 public:
  explicit HugePages(Server& server);
  ~HugePages() override;
  void start() override;

 private:
  void consider_a_pass();
  void run_pass();  // On the worker's thread.

  Server& server_;
  bool disabled_ = false;
  std::size_t used_at_last_pass_ = 0;
  std::uint64_t forks_at_last_pass_ = 0;
  std::atomic<bool> passing_ = false;
  std::atomic<bool> interrupted_ = false;
  std::unique_ptr<net::Worker> worker_;
};

}  // namespace redoubt::server
