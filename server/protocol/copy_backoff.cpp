#include "server/protocol/copy_backoff.h"

#include <algorithm>

#include "server/protocol/lag_guard.h"

namespace redoubt::server {
namespace {

constexpr Seconds kFirstPause{30};
constexpr Seconds kLongestPause{3600};
constexpr Seconds kMemory{3600};
constexpr std::size_t kMostReplicas = 1024;

}  // namespace

void CopyBackoff::on_tick(ReplOffset end, Instant now) {
  // Over a shorter time, writers that are held would pass for a lull.
  if (now - measured_at_ <= LagGuard::kPatience) return;
  const std::chrono::duration<double> elapsed = now - measured_at_;
  bytes_a_second_ = static_cast<double>(bytes_between(std::min(measured_end_, end), end)) / elapsed.count();
  measured_at_ = now;
  measured_end_ = end;
  std::erase_if(failures_, [&](const auto& entry) { return now > entry.second.until + kMemory; });
}

void CopyBackoff::on_cut_off(const net::Address& replica, Instant now) {
  if (failures_.size() >= kMostReplicas && !failures_.contains(replica)) failures_.erase(failures_.begin());
  const auto [place, is_first] = failures_.try_emplace(replica);
  Failure& failure = place->second;
  if (!is_first) failure.pause = std::clamp(2 * failure.pause, kFirstPause, kLongestPause);
  failure.until = now + failure.pause;
  failure.bytes_a_second = bytes_a_second_;
}

bool CopyBackoff::may_copy(const net::Address& replica, Instant now) const {
  const auto found = failures_.find(replica);
  return found == failures_.end() || now >= found->second.until || 2 * bytes_a_second_ <= found->second.bytes_a_second;
}

}  // namespace redoubt::server
