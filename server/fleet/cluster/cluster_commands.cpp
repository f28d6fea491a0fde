// CLUSTER, and the other commands of cluster mode.
#include <algorithm>

#include "server/data/keyspace/databases.h"
#include "server/engine/call.h"
#include "server/engine/registry.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/incoming_move.h"
#include "server/fleet/cluster/outgoing_move.h"
#include "server/fleet/cluster/publish_relay.h"
#include "server/fleet/cluster/slot_drop.h"

namespace redoubt::server {
namespace {

constexpr std::int64_t kLastSlot = kSlotCount - 1;

Cluster& cluster_of(Call& call) { return call.owner<Cluster>(); }

Result<const ClusterMap*> map_of(Call& call) { return cluster_of(call).map_for_clients(); }

Result<const ClusterMap*> hand_out_map(Call& call) {
  const ClusterMap* map = TRY(map_of(call));
  if (call.client.connected()) cluster_of(call).readiness.note_map_request(call.client.remote.host);
  return map;
}

Result<Slot> take_slot(Args& args, std::string_view complaint = "Invalid or out of range slot") {
  return static_cast<Slot>(TRY(args.integer_in(0, kLastSlot, complaint)));
}

Result<SlotRange> take_range(Args& args) {
  const Slot first = TRY(take_slot(args));
  const Slot last = TRY(take_slot(args));
  if (first > last) {
    return error("ERR Start slot number {} is greater than end slot number {}", index_of(first), index_of(last));
  }
  return SlotRange{first, last};
}

Status slots(Call& call) {
  TRY(hand_out_map(call))->write_slots(call.reply);
  return {};
}

Status shards(Call& call) {
  TRY(hand_out_map(call))->write_shards(call.reply, cluster_of(call).known_offsets());
  return {};
}

Status nodes(Call& call) {
  call.reply.verbatim(TRY(hand_out_map(call))->nodes_text());
  return {};
}

Status info(Call& call) {
  constexpr std::string_view kSending[] = {"connecting", "copying",    "catching-up", "saving",
                                           "holding",    "committing", "aborting"};
  constexpr std::string_view kReceiving[] = {"waiting", "importing", "ended", "confirmed", "aborting"};
  const ClusterMap& map = *TRY(map_of(call));
  const Cluster& cluster = cluster_of(call);
  const PublishRelay::Stats& relayed = cluster.relay().stats();
  const auto phase = [](const auto* move, const auto& names) {
    return move == nullptr ? "none" : names[static_cast<std::size_t>(move->state().phase())];
  };
  call.reply.verbatim(fmt::format(
      "{}cluster_stats_messages_sent:{}\r\ncluster_stats_messages_received:{}\r\ncluster_stats_messages_dropped:{}\r\n"
      "cluster_outgoing_move:{}\r\ncluster_incoming_move:{}\r\n",
      map.info_text(), relayed.sent, relayed.received, relayed.dropped, phase(cluster.moves().outgoing(), kSending),
      phase(cluster.moves().incoming(), kReceiving)));
  return {};
}

Status my_id(Call& call) {
  call.reply.bulk(TRY(map_of(call))->self().text);
  return {};
}

Status my_shard_id(Call& call) {
  call.reply.bulk(TRY(map_of(call))->shard_id());
  return {};
}

Status replicas(Call& call) {
  const ClusterMap& map = *TRY(map_of(call));
  const std::string_view id = call.args.next();
  for (const MapShard& shard : map.shards()) {
    const auto node = std::ranges::find(shard.nodes, id, [](const MapNode& each) { return each.member.node.text; });
    if (node == shard.nodes.end()) continue;
    if (node != shard.nodes.begin()) return error("ERR The specified node is not a master");
    call.reply.array(shard.nodes.size() - 1);
    for (const MapNode& replica : std::span(shard.nodes).subspan(1)) call.reply.bulk(map.node_line(shard, replica));
    return {};
  }
  return error("ERR Unknown node {}", id.substr(0, 128));
}

Status key_slot(Call& call) {
  TRY(map_of(call));
  call.reply.integer(static_cast<std::int64_t>(slot_of(call.args.next())));
  return {};
}

// Keys that are still arriving, or about to be dropped, are not shown.
const HashIndex<Record>* visible_keys(Call& call, Slot slot) {
  return call.keyspace().hidden_slots[index_of(slot)] ? nullptr : &call.databases()[0].table().index_at(slot);
}

Status count_keys_in_slot(Call& call) {
  TRY(map_of(call));
  const std::int64_t slot = TRY(call.args.integer());
  if (slot < 0 || slot > kLastSlot) return error("ERR Invalid slot");
  const HashIndex<Record>* keys = visible_keys(call, static_cast<Slot>(slot));
  call.reply.integer(keys == nullptr ? 0 : static_cast<std::int64_t>(keys->size()));
  return {};
}

Status get_keys_in_slot(Call& call) {
  TRY(map_of(call));
  const std::int64_t slot = TRY(call.args.integer());
  const std::int64_t most = TRY(call.args.integer());
  if (slot < 0 || slot > kLastSlot || most < 0) return error("ERR Invalid slot or number of keys");
  std::vector<std::string_view> names;
  if (const HashIndex<Record>* keys = visible_keys(call, static_cast<Slot>(slot))) {
    std::uint32_t cursor = 0;
    do {
      cursor = keys->scan_segment(cursor, [&](const Record* record) { names.push_back(record->name()); });
    } while (cursor != 0 && std::ssize(names) < most);
  }
  names.resize(std::min(names.size(), static_cast<std::size_t>(most)));
  call.reply.bulks(names);
  return {};
}

Result<std::vector<Slot>> take_ranking(Call& call, std::vector<Slot> slots) {
  const bool by_keys = call.args.accept("key-count");
  if (!by_keys && !call.args.accept("recent-commands")) return error("ERR Unrecognized sort metric for ORDERBY.");
  std::int64_t limit = 16;
  std::int64_t direction = -1;
  while (!call.args.done()) {
    if (call.args.accept("limit", 1)) {
      limit = TRY(
          call.args.integer_in(1, kSlotCount, "Limit has to lie in between 1 and 16384 (maximum number of slots)."));
    } else if (call.args.accept("asc")) {
      direction = 1;
    } else if (call.args.accept("desc")) {
      direction = -1;
    } else {
      return syntax_error();
    }
  }
  const KeyTable& table = call.databases()[0].table();
  const SlotLoad& load = cluster_of(call).load;
  std::ranges::sort(slots, {}, [&](Slot slot) {
    return std::pair(direction * static_cast<std::int64_t>(by_keys ? table.size_of(slot) : load.of(slot)), slot);
  });
  slots.resize(std::min(slots.size(), static_cast<std::size_t>(limit)));
  return slots;
}

Status slot_stats(Call& call) {
  const SlotSet& owned = TRY(map_of(call))->own().slots;
  std::vector<Slot> chosen;
  if (call.args.remaining() == 3 && call.args.accept("slotsrange")) {
    SlotSet range;
    range.add(TRY(take_range(call.args)));
    chosen = (owned & range).slots();
  } else if (call.args.accept("orderby")) {
    chosen = TRY(take_ranking(call, owned.slots()));
  } else {
    return bad_subcommand(call.argv);
  }
  call.reply.array(chosen.size());
  for (const Slot slot : chosen) {
    call.reply.array(2);
    call.reply.integer(static_cast<std::int64_t>(slot));
    call.reply.map(2);
    call.reply.field("key-count").integer(static_cast<std::int64_t>(call.databases()[0].table().size_of(slot)));
    call.reply.field("recent-commands").integer(static_cast<std::int64_t>(cluster_of(call).load.of(slot)));
  }
  return {};
}

// The summary of each refused subcommand names the route to use.
Status refuse(Call& call) {
  TRY(map_of(call));
  return error("ERR a node cannot change the topology. {}", call.command.summary);
}

template <bool kFromReplica>
Status set_reading(Call& call) {
  TRY(map_of(call));
  call.client.reads_from_replica = kFromReplica;
  call.reply.ok();
  return {};
}

// No move redirects with ASK, so there is nothing to remember.
Status asking(Call& call) {
  TRY(map_of(call));
  call.reply.ok();
  return {};
}

Status trim_slots(Call& call) {
  if (call.client.origin != Origin::kStream) return error("ERR a primary drops the slots that it has lost by itself");
  if (!call.args.accept("ranges")) return syntax_error();
  SlotSet slots;
  for (std::int64_t left = TRY(call.args.count()); left > 0; --left) slots.add(TRY(take_range(call.args)));
  TRY(call.args.finish());
  call.databases().drop_slots(mask_of(slots));
  cluster_of(call).on_primary_dropped(slots);
  call.replicate(call.argv);
  call.reply.ok();
  return {};
}

constexpr Flag kAnyTime = Flag::kLoading | Flag::kStale;

constexpr Command query(std::string_view name, int arity, Status (*handler)(Call&), std::string_view syntax,
                        std::string_view summary, Flag flags = kAnyTime) {
  return {.name = name, .arity = arity, .flags = flags, .handler = handler, .syntax = syntax, .summary = summary};
}

constexpr Command refused(std::string_view name, std::string_view advice) {
  return query(name, at_least(2), refuse, "", advice, Flag::kAdmin | kAnyTime);
}

constexpr Command connection(std::string_view name, Status (*handler)(Call&), std::string_view summary) {
  return {.name = name,
          .arity = exactly(1),
          .flags = kAnyTime | Flag::kFast,
          .acl = Acl::kConnection,
          .handler = handler,
          .summary = summary};
}

constexpr std::string_view kUseMigrations = "Use POST /api/v1/clusters/{name}/migrations.";
constexpr std::string_view kUseRemoval = "Use DELETE /api/v1/clusters/{name}/groups/{group}.";
constexpr std::string_view kUseSwitchover = "Use POST /api/v1/groups/{name}/switchover.";

constexpr Command kClusterCommands[] = {
    query("cluster|slots", exactly(2), slots, "", "Lists the slot ranges, each with its primary and replicas."),
    query("cluster|shards", exactly(2), shards, "", "Lists the groups, each with its slots and nodes."),
    query("cluster|nodes", exactly(2), nodes, "", "Describes every node, one to a line."),
    query("cluster|info", exactly(2), info, "", "Gives the cluster's size, and the phase of this node's moves."),
    query("cluster|myid", exactly(2), my_id, "", "Gives this node's id."),
    query("cluster|myshardid", exactly(2), my_shard_id, "", "Gives an id that this group's nodes share."),
    query("cluster|replicas", exactly(3), replicas, "node-id", "Describes a primary's replicas.",
          Flag::kAdmin | kAnyTime),
    query("cluster|slaves", exactly(3), replicas, "node-id", "The old name of REPLICAS.", Flag::kAdmin | kAnyTime),
    query("cluster|keyslot", exactly(3), key_slot, "key", "Gives a key's slot."),
    query("cluster|countkeysinslot", exactly(3), count_keys_in_slot, "slot", "Counts a slot's keys."),
    query("cluster|getkeysinslot", exactly(4), get_keys_in_slot, "slot count", "Lists some of a slot's keys."),
    query("cluster|slot-stats", at_least(4), slot_stats,
          "SLOTSRANGE first last | ORDERBY <KEY-COUNT | RECENT-COMMANDS> [LIMIT count] [ASC | DESC]",
          "Gives the keys and load of this group's slots."),
    refused("cluster|addslots", kUseMigrations),
    refused("cluster|addslotsrange", kUseMigrations),
    refused("cluster|delslots", kUseMigrations),
    refused("cluster|delslotsrange", kUseMigrations),
    refused("cluster|setslot", kUseMigrations),
    refused("cluster|migration", kUseMigrations),
    refused("cluster|migrateslots", kUseMigrations),
    refused("cluster|flushslots", kUseRemoval),
    refused("cluster|forget", kUseRemoval),
    refused("cluster|reset", kUseRemoval),
    refused("cluster|meet", "Use POST /api/v1/clusters/{name}/groups."),
    refused("cluster|replicate", "Use POST /api/v1/groups/{name}/nodes."),
    refused("cluster|failover", kUseSwitchover),
    refused("cluster|bumpepoch", kUseSwitchover),
    refused("cluster|set-config-epoch", kUseSwitchover),
    connection("readonly", set_reading<true>, "Lets this connection read from a replica of a cluster."),
    connection("readwrite", set_reading<false>, "Undoes READONLY."),
    connection("asking", asking, "Accepted for clients that send it; Redoubt never answers ASK."),
    {.name = "trimslots",
     .arity = at_least(5),
     .flags = Flag::kWrite | Flag::kHidden,
     .acl = Acl::kKeyspace | Acl::kDangerous,
     .handler = trim_slots,
     .syntax = "RANGES count first last [first last ...]",
     .summary = "Drops the keys of slots that the group no longer owns."},
};

}  // namespace

void add_cluster_commands(Registry& registry, Cluster& cluster) {
  registry.commands.add("cluster", kClusterCommands, &cluster);
}

}  // namespace redoubt::server
