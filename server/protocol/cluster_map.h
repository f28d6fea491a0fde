// A cluster as one node sees it, and as it tells clients. No clock, socket or disk.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/resp/writer.h"
#include "common/topology/node_view.h"

namespace redoubt::server {

struct MapNode {
  topology::Member member;
  net::Address address;         // For other nodes.
  net::Address client_address;  // For clients.
  bool offered = true;          // False for a replica that is out of sync or in maintenance.
  std::string zone;
};

struct MapShard {
  std::string group;
  topology::Epoch epoch{};
  SlotSet slots;
  std::vector<MapNode> nodes;  // The primary is first.

  const MapNode& primary() const { return nodes.front(); }
};

class ClusterMap {
 public:
  using Offsets = std::map<topology::NodeId, topology::ReplOffset>;

  // `view` has a cluster and a group. A group that has left the cluster counts as a shard with no slots.
  ClusterMap(const topology::NodeView& view, topology::NodeId self);
  // For a view that differs from the last only in other groups.
  void update_others(const topology::NodeView& view);

  std::span<const MapShard> shards() const { return shards_; }
  const MapShard& own() const { return shards_[own_]; }
  const MapShard& owner(Slot slot) const { return shards_[owners_[index_of(slot)]]; }
  const MapShard* find(std::string_view group) const;
  const topology::NodeId& self() const { return self_; }
  bool is_primary() const { return is_primary_; }  // Of its own group.
  // Slots have more than one owner, or soon may. Until then, what a plain group allows still works.
  bool strict() const { return strict_; }

  Error moved(Slot slot) const;
  std::string shard_id() const;
  void write_slots(resp::Writer& reply) const;
  void write_shards(resp::Writer& reply, const Offsets& known) const;  // Any other node's offset is given as 0.
  std::string node_line(const MapShard& shard, const MapNode& node) const;
  std::string nodes_text() const;
  std::string info_text() const;

 private:
  void assign_slots(const topology::Cluster& cluster);
  std::size_t place_of(std::string_view group) const;

  topology::NodeId self_;
  std::string name_;
  std::uint64_t epoch_;
  bool strict_;
  bool is_primary_;
  topology::Table<topology::Group> others_;
  std::vector<MapShard> shards_;  // By name.
  std::size_t own_ = 0;
  std::array<std::uint16_t, kSlotCount> owners_{};
};

}  // namespace redoubt::server
