#include "clusterd/placement/primaries.h"

#include <algorithm>
#include <optional>
#include <set>

namespace redoubt::clusterd::placement {
namespace {

// A primary can often reach an idle host only if another makes room for it, so this searches for chains.
class Leveller {
 public:
  Leveller(std::vector<Host>& hosts, std::span<Leadership> groups)
      : hosts_(hosts), groups_(groups), led_from_(hosts.size()), settled_(hosts.size()) {
    for (std::size_t i = 0; i < groups.size(); ++i) led_from_[host_of(i)].insert(i);
  }

  void run(std::size_t most) {
    for (std::size_t changes = 0; changes < most;) {
      std::optional<std::size_t> busiest;
      for (std::size_t host = 0; host < hosts_.size(); ++host) {
        if (settled_[host] || led_from_[host].empty()) continue;
        if (!busiest || hosts_[host].primaries > hosts_[*busiest].primaries) busiest = host;
      }
      if (!busiest) return;
      changes += relieve(*busiest);
    }
  }

 private:
  struct Hop {
    std::size_t group = 0;
    std::size_t seat = 0;
  };

  std::size_t host_of(std::size_t group) const { return groups_[group].seats[groups_[group].chosen].spot.host; }

  // Yields the number of changes. With none, all the hosts in reach are within one of the busiest, and stay so.
  std::size_t relieve(std::size_t busiest) {
    std::vector<std::optional<Hop>> arrivals(hosts_.size());
    std::vector<std::size_t> reached{busiest};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      std::size_t idlest = busiest;
      for (const std::size_t group : led_from_[reached[next]]) {
        for (const std::size_t seat : groups_[group].options) {
          const std::size_t host = groups_[group].seats[seat].spot.host;
          if (host == busiest || arrivals[host] || settled_[host]) continue;
          arrivals[host] = Hop{group, seat};
          reached.push_back(host);
          if (hosts_[host].primaries < hosts_[idlest].primaries) idlest = host;
        }
      }
      if (hosts_[idlest].primaries + 2 <= hosts_[busiest].primaries) return shift(arrivals, busiest, idlest);
    }
    for (const std::size_t host : reached) settled_[host] = true;
    return 0;
  }

  std::size_t shift(const std::vector<std::optional<Hop>>& arrivals, std::size_t from, std::size_t to) {
    --hosts_[from].primaries;
    ++hosts_[to].primaries;
    std::size_t changes = 0;
    for (std::size_t host = to; host != from; ++changes) {
      const Hop hop = *arrivals[host];
      led_from_[host].insert(hop.group);
      host = host_of(hop.group);
      led_from_[host].erase(hop.group);
      groups_[hop.group].chosen = hop.seat;
    }
    return changes;
  }

  std::vector<Host>& hosts_;
  std::span<Leadership> groups_;
  std::vector<std::set<std::size_t>> led_from_;  // The groups whose primaries each host has.
  std::vector<bool> settled_;
};

}  // namespace

void even_out(std::vector<Host>& hosts, std::span<Leadership> groups, std::size_t most) {
  Leveller(hosts, groups).run(most);
}

}  // namespace redoubt::clusterd::placement
