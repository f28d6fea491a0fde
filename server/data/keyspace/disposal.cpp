#include "server/data/keyspace/disposal.h"

#include <atomic>

#include "common/net/event_loop.h"
#include "server/data/keyspace/allocator.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kCheapEffort = 64;

std::atomic<std::size_t> pending = 0;
std::atomic<std::size_t> done = 0;

}  // namespace

void dispose(std::unique_ptr<Object> object) {
  if (object->free_effort() > kCheapEffort) dispose_later(std::move(object));
}

void dispose_later(std::shared_ptr<void> garbage) {
  static auto* worker = new net::Worker("free");  // Never joined: exiting need not wait for garbage.
  ++pending;
  worker->post([garbage = std::move(garbage)]() mutable {
    count_this_thread();
    garbage.reset();
    ++done;
    --pending;
  });
}

std::size_t disposals_pending() { return pending; }
std::size_t disposals_done() { return done; }

}  // namespace redoubt::server
