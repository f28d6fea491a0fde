#include "cli/backup/shards.h"

#include <unistd.h>

#include <climits>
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
  std::string id;
  std::optional<std::string> cluster;
  std::uint64_t epoch = 0;
  net::Address primary;
  std::vector<ApiNode> nodes;
};
REDOUBT_RECORD(ApiGroup, name, id, cluster, epoch, primary, nodes)

struct ApiRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
  std::string group;
};
REDOUBT_RECORD(ApiRange, first, last, group)

struct ApiCluster {
  std::string name;
  std::uint64_t epoch = 0;
  std::vector<ApiRange> slots;
};
REDOUBT_RECORD(ApiCluster, name, epoch, slots)

struct ApiTopology {
  bool stale = false;
  std::vector<ApiGroup> groups;
  std::vector<ApiCluster> clusters;
};
REDOUBT_RECORD(ApiTopology, stale, groups, clusters)

Result<Shard> shard_of(const ApiGroup& group, const ApiTopology& topology) {
  Shard shard{group.name, group.cluster.value_or(""), group.cluster ? SlotSet() : SlotSet::all(), group.epoch,
              group.primary};
  shard.origin = group.id;
  for (const ApiNode& node : group.nodes) {
    if (node.address != group.primary && node.state == "up") shard.replicas.push_back(node.address);
  }
  for (const ApiCluster& cluster : topology.clusters) {
    if (cluster.name == group.cluster) shard.cluster_epoch = cluster.epoch;
    for (const ApiRange& range : cluster.slots) {
      if (range.first > range.last || range.last >= kSlotCount) return Error{"the topology has a bad range of slots"};
      if (range.group == group.name) shard.slots.add({Slot{range.first}, Slot{range.last}});
    }
  }
  return shard;
}

// A lone server has no lasting id, so its address stands in. A loopback address means another server on each machine.
std::string origin_of(const net::Address& server) {
  if (!net::is_loopback(server)) return to_string(server);
  char machine[HOST_NAME_MAX + 1] = "";
  ::gethostname(machine, HOST_NAME_MAX);
  return fmt::format("{} on {}", to_string(server), machine);
}

}  // namespace

Result<std::vector<Shard>> find_shards(const Selection& selection, const FetchTopology& fetch_topology) {
  if (!selection.node.empty()) {
    const net::Address server = TRY(net::parse_address(selection.node));
    return std::vector{Shard{.group = "node",
                             .slots = SlotSet::all(),
                             .primary = server,
                             .tls = selection.tls,
                             .password = selection.password,
                             .origin = origin_of(server)}};
  }
  const ApiTopology topology = TRY(redoubt::json::decode<ApiTopology>(TRY(fetch_topology())));
  if (topology.stale) return Error{"redoubt-clusterd has lost the sentinels, so its topology may be out of date"};
  std::vector<Shard> shards;
  for (const ApiGroup& group : topology.groups) {
    if (!selection.group.empty() && group.name != selection.group) continue;
    if (!selection.cluster.empty() && group.cluster != selection.cluster) continue;
    shards.emplace_back(TRY(shard_of(group, topology))).tls = selection.tls;
    shards.back().password = selection.password;
  }
  if (!shards.empty()) return shards;
  if (!selection.group.empty()) return error("there is no group named {}", selection.group);
  if (!selection.cluster.empty()) return error("there is no cluster named {}", selection.cluster);
  return Error{"the fleet has no groups"};
}

Result<os::BlockingClient> connect_to_node(const Shard& shard, const net::Address& address) {
  os::BlockingClient node = TRY(os::BlockingClient::dial(address, Seconds(60), shard.tls.get()));
  if (const char* password = std::getenv("REDOUBT_NODE_PASSWORD")) {
    const char* user = std::getenv("REDOUBT_NODE_USER");
    TRY(node.call({"AUTH", user == nullptr ? "default" : user, password}));
  } else if (!shard.password.empty()) {
    if (const auto login = node.call({"AUTH", "default", shard.password}); !login) {
      return error("{}; if the nodes' password has been changed, set REDOUBT_NODE_PASSWORD", login.error().message);
    }
  }
  return node;
}

backup::Server as_server(os::BlockingClient& node) {
  return {to_string(node.address()), [&node](resp::Argv request) { return node.call(request); }};
}

}  // namespace redoubt::cli
