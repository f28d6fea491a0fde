#include "sentinel/daemon/sync_times.h"

#include <algorithm>
#include <vector>

namespace redoubt::sentinel {

void SyncTimes::end(Instant began, Instant now) {
  running_.erase(running_.find(began));
  last_ended_ = now;
  const Sample sample{now, std::chrono::floor<Millis>(now - began)};
  if (samples_.empty() || std::chrono::floor<Seconds>(samples_.back().ended) != std::chrono::floor<Seconds>(now)) {
    samples_.push_back(sample);
  } else if (sample.took > samples_.back().took) {
    samples_.back() = sample;
  }
  while (now - samples_.front().ended > kMemory) samples_.pop_front();
}

Millis SyncTimes::slowest(Instant now) const {
  std::vector<Sample> recent;
  std::ranges::copy_if(samples_, std::back_inserter(recent),
                       [&](const Sample& sample) { return now - sample.ended <= kMemory; });
  if (!running_.empty()) recent.push_back({now, std::chrono::floor<Millis>(now - *running_.begin())});
  if (recent.empty()) return {};
  const Sample worst = std::ranges::max(recent, {}, &Sample::took);
  if (worst.took > kLongestHiccup) return worst.took;
  Millis slowest{};
  for (const Sample& sample : recent) {
    if (std::chrono::abs(sample.ended - worst.ended) > kLongestHiccup) slowest = std::max(slowest, sample.took);
  }
  return slowest;
}

bool SyncTimes::is_idle(Instant now, Millis period) const { return running_.empty() && now - last_ended_ >= period; }

}  // namespace redoubt::sentinel
