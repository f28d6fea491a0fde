#include "clusterd/backups/pool.h"

#include <algorithm>

namespace redoubt::clusterd::backups {

Pool::Pool(net::Scheduler& loop, net::Threads& threads, const char* name, std::size_t size) : lanes_(size) {
  for (Lane& lane : lanes_) {
    lane.loop_ = &loop;
    lane.worker_ = std::make_shared<net::Worker*>(workers_.emplace_back(threads.start_worker(name)).get());
  }
}

Pool::Lane Pool::lane() const {
  return *std::ranges::min_element(lanes_, {}, [](const Lane& lane) { return lane.worker_.use_count(); });
}

}  // namespace redoubt::clusterd::backups
