#include "server/data/keyspace/disposal.h"

#include <atomic>

#include "common/os/system_threads.h"
#include "server/data/keyspace/allocator.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kCheapEffort = 64;

std::atomic<std::size_t> pending = 0;
std::atomic<std::size_t> done = 0;
bool at_once = false;

}  // namespace

void dispose(std::unique_ptr<Object> object) {
  if (object->free_effort() > kCheapEffort) dispose_later(std::move(object));
}

void dispose_later(std::shared_ptr<void> garbage) {
  if (at_once) return;
  static net::Worker* const worker =
      os::start_worker("free").release();  // Never joined: exiting need not wait for garbage.
  ++pending;
  worker->post([garbage = std::move(garbage)]() mutable {
    count_this_thread();
    garbage.reset();
    ++done;
    --pending;
  });
}

void dispose_slowly(std::shared_ptr<void> garbage) {
  if (at_once) return;
  static net::Worker* const worker = os::start_worker("free-files").release();
  worker->post([garbage = std::move(garbage)]() mutable { garbage.reset(); });
}

void dispose_at_once() { at_once = true; }

std::size_t disposals_pending() { return pending; }
std::size_t disposals_done() { return done; }

}  // namespace redoubt::server
