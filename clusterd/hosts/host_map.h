// The fleet by host and zone: what runs where, what is down, and what the loss of each would do.
// - A map is a pure function of a FleetState, and holds no pointer into it.
// - A member is in the zone that it states. One that states none is in its host's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "clusterd/hosts/impact.h"

namespace redoubt::clusterd {

// A host or zone is down when nothing in it answers, and up when everything does.
enum class HostState { kUp, kDegraded, kDown };

struct HostedNode {
  topology::NodeId id;
  net::Address address;
  topology::RunId run;
  std::string group;
  bool is_primary = false;
  NodeState state = NodeState::kUnknown;
  bool in_sync = false;
};

struct HostedSpare {
  topology::NodeId id;
  net::Address address;
  bool is_up = false;
};

struct HostedSentinel {
  topology::SentinelId id;
  net::Address address;
  bool is_up = false;
  bool votes = false;
};

// What hosts and zones have in common: each can fail as one.
struct FailureDomain {
  std::size_t members = 0;
  std::size_t answering = 0;
  std::size_t down = 0;  // A member that has not been heard of yet is neither.
  std::size_t voters = 0;
  std::size_t live_voters = 0;
  Impact impact;

  HostState state() const;
};

struct HostReport : FailureDomain {
  std::string zone;  // Empty if its members state none, or disagree.
  bool zones_differ = false;
  topology::HostMark mark;
  std::uint64_t memory = 0;    // 0 if that is not known.
  std::uint64_t promised = 0;  // The footprints of its nodes, spares aside.
  std::uint64_t used = 0;      // By its nodes that are up.
  std::vector<HostedNode> nodes;
  std::vector<HostedSpare> spares;
  std::vector<HostedSentinel> sentinels;

  std::size_t primaries() const;
};

struct ZoneReport : FailureDomain {
  std::vector<std::string> hosts;  // Sorted.
};

struct HostMap {
  std::map<std::string, HostReport, std::less<>> hosts;
  std::map<std::string, ZoneReport, std::less<>> zones;
};

// Makes the map from each group's report, so that a caller's one pass over the fleet serves for this too.
class HostMapper {
 public:
  explicit HostMapper(const FleetState& state);

  void add(const GroupReport& report);
  HostMap finish() &&;

 private:
  struct Place {
    HostReport* host = nullptr;
    ZoneReport* zone = nullptr;

    bool is_in(const FailureDomain* domain) const { return domain == host || domain == zone; }
    std::vector<FailureDomain*> domains() const;
  };

  void note_site(const std::optional<topology::Site>& site, const net::Address& address);
  Place count_member(const std::optional<topology::Site>& site, const net::Address& address, bool answers, bool down);
  void add_sentinels();
  void add_spares();

  const FleetState& state_;
  HostMap map_;
  std::vector<const control::ObservedSpare*> spares_;  // Those that are in no group.
  std::vector<FailureDomain*> vital_;                  // Those that the sentinels' majority depends on.
  std::size_t live_voters_ = 0;
};

HostMap map_hosts(const FleetState& state);

std::string_view to_string(HostState state);

}  // namespace redoubt::clusterd
