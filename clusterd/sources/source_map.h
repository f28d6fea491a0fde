// Where a source's servers and slots are, and which group copies which shard. No clock or socket here.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/topology/source_changes.h"

namespace redoubt::clusterd::sources {

// A group outside any cluster, or a cluster: what follows a source, and leaves it, as a whole.
struct Follower {
  std::string group;
  std::string cluster;

  static Follower of(const topology::Group& group);
  std::string title() const { return topology::title_of(group, cluster); }
  std::vector<const topology::Group*> groups_in(const topology::Topology& topology) const;
  std::vector<const topology::Group*> following_in(const topology::Topology& topology) const;
  auto operator<=>(const Follower&) const = default;
};

struct OutsideShard {
  net::Address primary;
  std::vector<net::Address> replicas;  // Sorted.
  SlotSet slots;
  bool slots_move = false;  // As far as the server that was asked knows.
};

struct SourceMap {
  std::vector<OutsideShard> shards;
  std::vector<net::Address> sentinels;
  topology::GroupId group;
  std::pair<std::int64_t, std::int64_t> epochs;  // Of two maps, the one with the greater is believed.

  const OutsideShard* find(const net::Address& primary) const;
};

// The reply to CLUSTER NODES of the server at `asked`. Every slot must have an owner. Shards are in order of their
// slots, and those that have none come last.
Result<SourceMap> parse_cluster_nodes(std::string_view text, const net::Address& asked);

struct Assignment {
  std::vector<topology::SourceShard> shards;
  std::vector<net::Address> unfollowed;  // The primaries of shards that have slots, and for which no group is left.
};

// A group stays with the servers that it copies, or else with its slots.
Assignment assign_shards(const topology::Topology& topology, const Follower& follower, const SourceMap& map);
// Whether the topology says just that.
bool is_in_force(const topology::Topology& topology, const Follower& follower, const Assignment& assignment);

// The stock group of this fleet that the source names, or null.
const topology::Group* supervised_group(const topology::Topology& topology, const topology::OutsideSource& source);
bool is_node_of(const topology::Group& group, const std::optional<net::Address>& address);

}  // namespace redoubt::clusterd::sources
