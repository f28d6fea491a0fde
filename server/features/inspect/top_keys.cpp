#include "server/features/inspect/top_keys.h"

#include <algorithm>

namespace redoubt::server {

void TopKeys::add(std::string_view name, std::uint64_t weight) {
  constexpr std::size_t kCapacity = 2048;
  if (const auto found = weights_.find(name); found != weights_.end()) {
    found->second += weight;
    return;
  }
  if (weights_.size() == kCapacity) {
    const auto kept = heaviest(kCapacity / 2);
    weights_ = {kept.begin(), kept.end()};
  }
  weights_.emplace(name, weight);
}

std::vector<std::pair<std::string, std::uint64_t>> TopKeys::heaviest(std::size_t count) const {
  std::vector<std::pair<std::string, std::uint64_t>> all(weights_.begin(), weights_.end());
  std::ranges::sort(all, [](const auto& a, const auto& b) { return a.second > b.second; });
  all.resize(std::min(count, all.size()));
  return all;
}

}  // namespace redoubt::server
