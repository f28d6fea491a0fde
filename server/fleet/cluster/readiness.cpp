#include "server/fleet/cluster/readiness.h"

#include <algorithm>

#include "common/base/text.h"

namespace redoubt::server {
namespace {

constexpr std::size_t kMaxHosts = 4096;
constexpr std::size_t kSampleKeys = 4;
constexpr std::size_t kSampleKeyBytes = 64;

}  // namespace

void Readiness::note_cross_slot(std::string_view command, std::span<const std::string_view> keys, std::string client) {
  CrossSlotUse& use = cross_slot_[std::string(command)];
  ++use.count;
  use.client = std::move(client);
  use.sample = to_upper(command);
  for (const std::string_view key : keys.first(std::min(keys.size(), kSampleKeys))) {
    use.sample += ' ' + quote(key.substr(0, kSampleKeyBytes));
  }
  if (keys.size() > kSampleKeys) use.sample += " ...";
}

std::vector<std::string_view> Readiness::hosts(bool asked_for_map) const {
  std::vector<std::string_view> chosen;
  for (const auto& [host, asked] : asked_for_map_) {
    if (asked == asked_for_map) chosen.push_back(host);
  }
  return chosen;
}

void Readiness::note_host(std::string_view host, bool asked_for_map) {
  if (const auto known = asked_for_map_.find(host); known != asked_for_map_.end()) {
    known->second = known->second || asked_for_map;
  } else if (asked_for_map_.size() < kMaxHosts) {
    asked_for_map_.emplace(host, asked_for_map);
  }
}

}  // namespace redoubt::server
