#include "clusterd/health/sentinel_findings.h"

namespace redoubt::clusterd {
namespace {

constexpr Millis kSlowSync{200};

Finding cannot_store_keys(const control::ObservedSentinel& sentinel) {
  return {"sentinel_keys_unwritable", topology::Severity::kWarning,
          fmt::format("Sentinel {} cannot store tokens, history or the audit log.", net::to_string(sentinel.address)),
          fmt::format("The cause: {}. Failover goes on, and those can change while a majority can store them.",
                      sentinel.keys_fault),
          "Free space on that disk. After an unfinished change of sentinels, start the former ones again."};
}

}  // namespace

void check_sentinel_disks(const FleetState& state, std::vector<Finding>& findings) {
  if (state.stale_reason) return;
  std::vector<std::pair<std::string, Millis>> slow;
  std::size_t quick = 0;
  for (const topology::Voter& voter : state.topology.voters) {
    const control::ObservedSentinel* seen = find_live_sentinel(state, voter);
    if (seen == nullptr) continue;
    if (!seen->keys_fault.empty()) findings.push_back(cannot_store_keys(*seen));
    if (seen->slowest_sync < kSlowSync) {
      ++quick;
    } else {
      slow.emplace_back(net::to_string(voter.address), seen->slowest_sync);
    }
  }
  const std::string_view effect = quick >= topology::majority_of(state.topology.voters.size())
                                      ? "The other sentinels still make a majority without it."
                                      : "Too few sentinels have quick disks, so a failover may take that much longer.";
  for (const auto& [address, took] : slow) {
    findings.push_back(
        {"sentinel_disk_slow", topology::Severity::kWarning, fmt::format("Sentinel {} has a slow disk.", address),
         fmt::format("It syncs each vote, and a sync has taken {} ms in the last minute. {}", took.count(), effect),
         "Find what else writes to that disk, or move the sentinel's directory to a disk of its own."});
  }
}

}  // namespace redoubt::clusterd
