#include "server/engine/disclosure.h"

#include <absl/container/flat_hash_set.h>

#include <string_view>

#include "common/base/split.h"

namespace redoubt::server {
namespace {

// A container's name stands for all its subcommands.
constexpr std::string_view kTellingNothing =
    // The connection. MULTI is here because what followed a refused one would run outside the transaction.
    "asking auth client command echo hello ping quit readonly readwrite reset select time multi discard unwatch "
    // Subscriptions. The messages are held.
    "subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe pubsub monitor "
    // The node, as its operators need to see and steer it while it is stalled or has no role.
    "acl config info latency slowlog role shutdown save bgsave bgrewriteaof lastsave "
    "memory|doctor memory|malloc-stats memory|purge hotkeys|start hotkeys|stop hotkeys|reset "
    "script|debug script|kill function|kill "
    // Replication and the fleet, which judge the node's role for themselves.
    "replicaof slaveof failover replconf sync psync "
    "redoubt|link redoubt|view redoubt|discard redoubt|normalize redoubt|preview redoubt|enforce redoubt|adoption "
    "redoubt|proxy redoubt|standby "
    // The topology, and the commands that only say how to change it.
    "cluster|info cluster|keyslot cluster|myid cluster|myshardid cluster|nodes cluster|replicas cluster|shards "
    "cluster|keeps cluster|slaves cluster|slots cluster|addslots cluster|addslotsrange cluster|bumpepoch "
    "cluster|delslots "
    "cluster|delslotsrange cluster|failover cluster|flushslots cluster|forget cluster|meet cluster|migrateslots "
    "cluster|migration cluster|replicate cluster|reset cluster|set-config-epoch cluster|setslot";

}  // namespace

bool is_listed_as_telling_nothing(const Request& request, bool interrupts_script) {
  static const auto kListed = [] {
    const auto names = split(kTellingNothing, ' ');
    return absl::flat_hash_set<std::string_view>(names.begin(), names.end());
  }();
  const std::string_view name = request.command.name;
  if (kListed.contains(name.substr(0, name.find('|'))) || kListed.contains(name) || name.ends_with("|help"))
    return true;
  // It counts the libraries. But it is also how to see a long script, and no batch ends before that script does.
  return name == "function|stats" && interrupts_script;
}

bool tells_of_data(const Error& refusal) { return refusal.message.starts_with("OOM"); }

}  // namespace redoubt::server
