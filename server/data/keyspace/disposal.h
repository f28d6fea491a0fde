// Frees large things on another thread, so that deleting them stalls no client.
#pragma once

#include <cstddef>
#include <memory>

#include "server/data/keyspace/object.h"

namespace redoubt::server {

void dispose(std::unique_ptr<Object> object);  // At once, if that is cheap.
void dispose_later(std::shared_ptr<void> garbage);
// For garbage whose destructor waits for a disk. It has a thread of its own, so that memory is freed meanwhile.
void dispose_slowly(std::shared_ptr<void> garbage);

void dispose_at_once();  // From now on. For the simulator, which has no second thread.

std::size_t disposals_pending();
std::size_t disposals_done();

}  // namespace redoubt::server
