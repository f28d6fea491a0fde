#include "cli/backup/shards.h"

#include <cstdlib>

#include "common/topology/json.h"
#include "common/topology/record.h"

namespace redoubt::cli {
namespace {

// What is needed of the API's answer.
struct ApiNode {
  net::Address address;
  std::string state;
};
REDOUBT_RECORD(ApiNode, address, state)

struct ApiGroup {
  std::string name;
  std::optional<std::string> cluster;
  std::uint64_t epoch = 0;
  net::Address primary;
  std::vector<ApiNode> nodes;
};
REDOUBT_RECORD(ApiGroup, name, cluster, epoch, primary, nodes)

struct ApiRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
  std::string group;
};
REDOUBT_RECORD(ApiRange, first, last, group)

struct ApiCluster {
  std::vector<ApiRange> slots;
};
REDOUBT_RECORD(ApiCluster, slots)

struct ApiTopology {
  bool stale = false;
  std::vector<ApiGroup> groups;
  std::vector<ApiCluster> clusters;
};
REDOUBT_RECORD(ApiTopology, stale, groups, clusters)

Result<Shard> shard_of(const ApiGroup& group, const ApiTopology& topology) {
  Shard shard{group.name, group.cluster.value_or(""), group.cluster ? SlotSet() : SlotSet::all(), group.epoch,
              group.primary};
  for (const ApiNode& node : group.nodes) {
    if (node.address != group.primary && node.state == "up") shard.replicas.push_back(node.address);
  }
  for (const ApiCluster& cluster : topology.clusters) {
    for (const ApiRange& range : cluster.slots) {
      if (range.first > range.last || range.last >= kSlotCount) return Error{"the topology has a bad range of slots"};
      if (range.group == group.name) shard.slots.add({Slot{range.first}, Slot{range.last}});
    }
  }
  return shard;
}

}  // namespace

Result<std::vector<Shard>> find_shards(const Selection& selection, const FetchTopology& fetch_topology) {
  if (!selection.node.empty()) {
    return std::vector{Shard{.group = "node",
                             .slots = SlotSet::all(),
                             .primary = TRY(net::parse_address(selection.node)),
                             .tls = selection.tls}};
  }
  const ApiTopology topology = TRY(json::decode<ApiTopology>(TRY(fetch_topology())));
  if (topology.stale) return Error{"redoubt-clusterd has lost the sentinels, so its topology may be out of date"};
  std::vector<Shard> shards;
  for (const ApiGroup& group : topology.groups) {
    if (!selection.group.empty() && group.name != selection.group) continue;
    if (!selection.cluster.empty() && group.cluster != selection.cluster) continue;
    shards.emplace_back(TRY(shard_of(group, topology))).tls = selection.tls;
  }
  if (!shards.empty()) return shards;
  if (!selection.group.empty()) return error("there is no group named {}", selection.group);
  if (!selection.cluster.empty()) return error("there is no cluster named {}", selection.cluster);
  return Error{"the fleet has no groups"};
}

Result<net::BlockingClient> connect_to_node(const Shard& shard, const net::Address& address) {
  net::BlockingClient node = TRY(net::BlockingClient::dial(address, Seconds(60), shard.tls.get()));
  if (const char* password = std::getenv("REDOUBT_NODE_PASSWORD")) {
    const char* user = std::getenv("REDOUBT_NODE_USER");
    TRY(node.call({"AUTH", user == nullptr ? "default" : user, password}));
  }
  return node;
}

}  // namespace redoubt::cli
