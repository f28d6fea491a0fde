#include "server/protocol/cluster_map.h"

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/topology/routing_rules.h"

namespace redoubt::server {
namespace {

MapShard shard_of(const topology::Group& group, SlotSet slots = {}) {
  MapShard shard{group.name, group.epoch, std::move(slots)};
  for (const topology::Node& node : group.nodes) {
    if (node.id == group.primary.node) {
      shard.nodes.insert(shard.nodes.begin(),
                         {group.primary, node.address, node.client_address(), true, std::string(node.zone())});
    } else {
      const bool offered = topology::is_offered_to_readers(group, node);
      shard.nodes.push_back({node.member(), node.address, node.client_address(), offered, std::string(node.zone())});
    }
  }
  return shard;
}

std::int64_t number_of(Slot slot) { return static_cast<std::int64_t>(slot); }

void write_zone(resp::Writer& reply, const MapNode& node) {
  if (!node.zone.empty()) reply.field("availability-zone").bulk(node.zone);
}

void write_shard_node(resp::Writer& reply, const MapNode& node, bool primary, const ClusterMap::Offsets& known) {
  const auto offset = known.find(node.member.node);
  reply.map(node.zone.empty() ? 7 : 8);
  reply.field("id").bulk(node.member.node.text);
  reply.field("port").integer(node.client_address.port);
  reply.field("ip").bulk(node.client_address.host);
  reply.field("endpoint").bulk(node.client_address.host);
  reply.field("role").bulk(primary ? "master" : "replica");
  reply.field("replication-offset")
      .integer(offset == known.end() ? 0 : static_cast<std::int64_t>(number(offset->second)));
  reply.field("health").bulk(node.offered ? "online" : "fail");
  write_zone(reply, node);
}

}  // namespace

ClusterMap::ClusterMap(const topology::NodeView& view, topology::NodeId self)
    : self_(std::move(self)),
      name_(view.cluster->name),
      epoch_(view.cluster->epoch),
      strict_(topology::is_strict(*view.cluster, view.moves)),
      is_primary_(view.group->primary.node == self_),
      others_(view.others) {
  for (const topology::Group& other : view.others) shards_.push_back(shard_of(other));
  own_ = place_of(view.group->name);
  shards_.insert(shards_.begin() + static_cast<std::ptrdiff_t>(own_), shard_of(*view.group));
  assign_slots(*view.cluster);
}

void ClusterMap::update_others(const topology::NodeView& view) {
  std::vector<std::string> departed;
  const topology::Table<topology::Group> changed = view.others.changed_since(others_, departed);
  if (!departed.empty() || view.others.size() != others_.size()) {
    *this = ClusterMap(view, self_);
    return;
  }
  others_ = view.others;
  for (const topology::Group& group : changed) {
    MapShard& shard = shards_[place_of(group.name)];
    shard = shard_of(group, std::move(shard.slots));
  }
  if (std::exchange(epoch_, view.cluster->epoch) != view.cluster->epoch) assign_slots(*view.cluster);
}

void ClusterMap::assign_slots(const topology::Cluster& cluster) {
  for (const topology::Shard& owner : cluster.shards) {
    const std::size_t place = place_of(owner.group);
    if (place == shards_.size() || shards_[place].group != owner.group || shards_[place].slots == owner.slots) continue;
    shards_[place].slots = owner.slots;
    for (const SlotRange& range : owner.slots.ranges())
      std::fill_n(owners_.begin() + number_of(range.first), range.size(), static_cast<std::uint16_t>(place));
  }
}

std::size_t ClusterMap::place_of(std::string_view group) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(shards_, group, {}, &MapShard::group) - shards_.begin());
}

const MapShard* ClusterMap::find(std::string_view group) const {
  const std::size_t place = place_of(group);
  return place < shards_.size() && shards_[place].group == group ? &shards_[place] : nullptr;
}

Error ClusterMap::moved(Slot slot) const {
  const net::Address& address = owner(slot).primary().client_address;
  return error("MOVED {} {}:{}", index_of(slot), address.host, address.port);
}

std::string ClusterMap::shard_id() const { return sha1_hex(name_ + '/' + own().group); }

void ClusterMap::write_slots(resp::Writer& reply) const {
  std::vector<SlotRange> ranges;
  for (const MapShard& shard : shards_) std::ranges::copy(shard.slots.ranges(), std::back_inserter(ranges));
  std::ranges::sort(ranges, {}, &SlotRange::first);
  reply.array(ranges.size());
  for (const SlotRange& range : ranges) {
    const std::vector<MapNode>& nodes = owner(range.first).nodes;
    reply.array(2 + static_cast<std::size_t>(std::ranges::count(nodes, true, &MapNode::offered)));
    reply.integer(number_of(range.first));
    reply.integer(number_of(range.last));
    for (const MapNode& node : nodes) {
      if (!node.offered) continue;
      reply.array(4);
      reply.bulk(node.client_address.host);
      reply.integer(node.client_address.port);
      reply.bulk(node.member.node.text);
      reply.map(node.zone.empty() ? 0 : 1);
      write_zone(reply, node);
    }
  }
}

void ClusterMap::write_shards(resp::Writer& reply, const Offsets& known) const {
  reply.array(shards_.size());
  for (const MapShard& shard : shards_) {
    reply.map(2);
    reply.field("slots").array(2 * shard.slots.ranges().size());
    for (const SlotRange& range : shard.slots.ranges()) {
      reply.integer(number_of(range.first));
      reply.integer(number_of(range.last));
    }
    reply.field("nodes").array(shard.nodes.size());
    for (const MapNode& node : shard.nodes) write_shard_node(reply, node, &node == &shard.primary(), known);
  }
}

std::string ClusterMap::node_line(const MapShard& shard, const MapNode& node) const {
  const bool primary = &node == &shard.primary();
  const bool myself = node.member.node == self_;
  std::string line = fmt::format(
      "{} {}:{}@{} {}{}{} {} 0 0 {} connected", node.member.node.text, node.client_address.host,
      node.client_address.port, node.address.port, myself ? "myself," : "", primary ? "master" : "slave",
      node.offered || myself ? "" : ",fail", primary ? "-" : shard.primary().member.node.text, number(shard.epoch));
  if (primary && !shard.slots.empty()) {
    std::string slots = ',' + to_string(shard.slots);
    std::ranges::replace(slots, ',', ' ');
    line += slots;
  }
  return line;
}

std::string ClusterMap::nodes_text() const {
  std::string text;
  for (const MapShard& shard : shards_) {
    for (const MapNode& node : shard.nodes) text += node_line(shard, node) + '\n';
  }
  return text;
}

std::string ClusterMap::info_text() const {
  std::size_t nodes = 0;
  std::size_t owners = 0;
  for (const MapShard& shard : shards_) {
    nodes += shard.nodes.size();
    owners += shard.slots.empty() ? 0 : 1;
  }
  return fmt::format(
      "cluster_state:ok\r\ncluster_slots_assigned:{0}\r\ncluster_slots_ok:{0}\r\ncluster_slots_pfail:0\r\n"
      "cluster_slots_fail:0\r\ncluster_known_nodes:{1}\r\ncluster_size:{2}\r\ncluster_current_epoch:{3}\r\n"
      "cluster_my_epoch:{4}\r\ncluster_name:{5}\r\n",
      kSlotCount, nodes, owners, epoch_, number(own().epoch), name_);
}

}  // namespace redoubt::server
