// The groups that a backup reads or a restore fills, and connections to their nodes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/backup/definitions.h"
#include "common/base/slot_set.h"
#include "common/os/blocking_client.h"

namespace redoubt::cli {

struct Shard {
  std::string group;
  std::string cluster;  // Empty for a group on its own.
  SlotSet slots;
  std::uint64_t epoch = 0;
  net::Address primary;
  std::vector<net::Address> replicas;  // Those that are up.
  std::shared_ptr<const tls::Context> tls;
  std::string password;             // See Selection.
  std::string origin;               // See BackupPart.
  std::uint64_t cluster_epoch = 0;  // Rises whenever slots of its cluster change owner.
};

// At most one name is set. None means every group.
struct Selection {
  std::string group;
  std::string cluster;
  std::string node;                         // A server outside any fleet, so the API is not asked.
  std::shared_ptr<const tls::Context> tls;  // For reaching the nodes; null for plain links.
  std::string password;                     // For the nodes, unless the environment has one.
};

using FetchTopology = std::function<Result<std::string>()>;  // The body of GET /topology.

Result<std::vector<Shard>> find_shards(const Selection& selection, const FetchTopology& fetch_topology);

// Logs in with REDOUBT_NODE_PASSWORD and REDOUBT_NODE_USER, if they are set.
Result<os::BlockingClient> connect_to_node(const Shard& shard, const net::Address& address);
backup::Server as_server(os::BlockingClient& node);

}  // namespace redoubt::cli
