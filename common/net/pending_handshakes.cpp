#include "common/net/pending_handshakes.h"

#include <algorithm>
#include <utility>

#include "common/net/descriptors.h"

namespace redoubt::net {

PendingHandshakes::Place PendingHandshakes::add(int descriptor, Evict on_evict) {
  entries_.remove_if([](const auto& entry) { return entry.expired(); });
  const int reserve = descriptors_for_clients();
  const auto is_in_reserve = [reserve](const auto& entry) { return entry.lock()->descriptor >= reserve; };
  if (descriptor >= reserve &&
      std::cmp_greater_equal(std::ranges::count_if(entries_, is_in_reserve), reserved_descriptors() / 8)) {
    evict(std::ranges::find_if(entries_, is_in_reserve), "few file descriptors are left");
  } else if (entries_.size() == kMost) {
    evict(entries_.begin(), "too many handshakes are under way");
  }
  Place place = std::make_shared<const Entry>(Entry{descriptor, std::move(on_evict)});
  entries_.push_back(place);
  return place;
}

void PendingHandshakes::evict(Entries::iterator entry, std::string_view reason) {
  const Place place = entry->lock();
  entries_.erase(entry);
  place->evict(reason);
}

}  // namespace redoubt::net
