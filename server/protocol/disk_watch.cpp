#include "server/protocol/disk_watch.h"

#include <utility>

#include "server/protocol/history.h"

namespace redoubt::server {

void DiskWatch::on_look(DiskCalls::Sight sight, Millis period, Millis down_after, bool adaptive, Instant now) {
  if (std::exchange(step_, sight.step) != sight.step || sight.step % 2 == 0) {
    if (!std::exchange(hung_, false)) waits_.note(waited_, now);
    waited_ = {};
    return;
  }
  waited_ += period;
  const Millis patience = adaptive ? waits_.timeout(down_after, now) : down_after;
  hung_ = waited_ >= std::max(patience, kShortestHang) + fair_time_for(sight.bytes);
}

}  // namespace redoubt::server
