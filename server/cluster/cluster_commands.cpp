// CLUSTER, and the other commands of cluster mode.
#include <algorithm>

#include "server/cluster/cluster.h"
#include "server/cluster/incoming_move.h"
#include "server/cluster/outgoing_move.h"
#include "server/cluster/publish_relay.h"
#include "server/command/call.h"
#include "server/keyspace/allocator.h"
#include "server/keyspace/databases.h"
#include "server/memory/evictor.h"
#include "server/replication/replication.h"

namespace redoubt::server {
namespace {

constexpr std::int64_t kLastSlot = kSlotCount - 1;
// CLUSTER USAGE stops after this long, and says which slots are left.
constexpr Micros kUsageTurn{2000};

Cluster& cluster_of(Call& call) { return call.server.get<Cluster>(); }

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

void write_count(resp::Writer& reply, std::string_view name, std::uint64_t count) {
  reply.field(name).integer(static_cast<std::int64_t>(count));
}

Status slots(Call& call) {
  TRY(hand_out_map(call))->write_slots(call.reply);
  return {};
}

Status shards(Call& call) {
  const ClusterMap& map = *TRY(hand_out_map(call));
  Replication& replication = call.server.get<Replication>();
  // With no gossip, a node knows only its own offset and those of the replicas that it feeds.
  ClusterMap::Offsets offsets{{map.self(), replication.stream().end()}};
  replication.feeds().for_each([&](const ReplicaFeed& feed) {
    if (feed.request.member && feed.online()) offsets[feed.request.member->node] = feed.acknowledged;
  });
  map.write_shards(call.reply, offsets);
  return {};
}

Status nodes(Call& call) {
  call.reply.verbatim(TRY(hand_out_map(call))->nodes_text());
  return {};
}

Status info(Call& call) {
  constexpr std::string_view kSending[] = {"connecting", "copying", "catching-up", "holding", "committing", "aborting"};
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
      map.info_text(), relayed.sent, relayed.received, relayed.dropped, phase(cluster.outgoing(), kSending),
      phase(cluster.incoming(), kReceiving)));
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
  return call.server.keyspace().hidden_slots[index_of(slot)] ? nullptr : &call.server.db(0).table().index_at(slot);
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
  const KeyTable& table = call.server.db(0).table();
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
    write_count(call.reply, "key-count", call.server.db(0).table().size_of(slot));
    write_count(call.reply, "recent-commands", cluster_of(call).load.of(slot));
  }
  return {};
}

Status usage(Call& call) {
  const Result<SlotSet> asked = SlotSet::parse(call.args.next());
  if (!asked) return error("ERR {}", asked.error().message);
  const KeyTable& table = call.server.db(0).table();
  const Cluster& cluster = cluster_of(call);
  const std::uint64_t limit = call.server.get<Evictor>().limit();
  call.reply.map(4);
  write_count(call.reply, "used-memory", used_memory());
  write_count(call.reply, "memory-limit", limit == 0 ? machine_memory() : limit);

  call.reply.bulk("slots");
  const resp::Writer::Mark mark = call.reply.mark();
  const std::vector<Slot> slots = asked->slots();
  const Instant deadline = monotonic_now() + kUsageTurn;
  std::size_t measured = 0;
  std::size_t figures = 0;
  for (; measured < slots.size() && (measured == 0 || monotonic_now() < deadline); ++measured) {
    const Slot slot = slots[measured];
    if (table.size_of(slot) == 0 && cluster.load.of(slot) == 0) continue;
    for (const std::uint64_t figure :
         {index_of(slot), table.size_of(slot), slot_memory(table, slot), std::uint64_t{cluster.load.of(slot)}}) {
      call.reply.integer(static_cast<std::int64_t>(figure));
      ++figures;
    }
  }
  call.reply.array_at(mark, figures);
  call.reply.field("left").bulk(to_string(asked->highest(slots.size() - measured)));
  return {};
}

Status readiness(Call& call) {
  const bool reset = call.args.accept("reset");
  TRY(call.args.finish());
  if (reset) cluster_of(call).reset_readiness();
  const Readiness& seen = cluster_of(call).readiness;
  Databases& databases = call.server.databases();
  resp::Writer& reply = call.reply;
  reply.map(4);

  reply.bulk("databases");
  const resp::Writer::Mark mark = reply.mark();
  std::size_t filled = 0;
  for (int index = 0; index < databases.count(); ++index) {
    const std::size_t keys = index == 0 ? databases.visible_keys(0) : databases[index].table().size();
    if (keys == 0) continue;
    reply.map(2);
    write_count(reply, "database", static_cast<std::uint64_t>(index));
    write_count(reply, "keys", keys);
    ++filled;
  }
  reply.array_at(mark, filled);

  reply.bulk("cross-slot-commands");
  reply.array(seen.cross_slot_commands().size());
  for (const auto& [command, use] : seen.cross_slot_commands()) {
    reply.map(4);
    reply.field("command").bulk(command);
    write_count(reply, "count", use.count);
    reply.field("sample").bulk(use.sample);
    reply.field("client").bulk(use.client);
  }
  reply.field("hosts-with-map").bulks(seen.hosts(true));
  reply.field("hosts-without-map").bulks(seen.hosts(false));
  return {};
}

Status seal(Call& call) {
  if (call.client.connected()) return error("ERR only the cluster daemon seals a group");
  const auto epoch = static_cast<topology::Epoch>(TRY(call.args.count()));
  const auto version = static_cast<topology::Version>(TRY(call.args.count()));
  TRY(cluster_of(call).seal.apply(epoch, version));
  call.reply.ok();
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
  call.server.databases().drop_slots(mask_of(slots));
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

constexpr Command kCommands[] = {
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
    query("cluster|usage", exactly(3), usage, "slots", "Measures slots for the planner.",
          Flag::kAdmin | Flag::kHidden | Flag::kStale | Flag::kSkipSlowlog),
    query("cluster|readiness", at_least(2), readiness, "[RESET]", "Gives this node's part of the readiness report.",
          Flag::kAdmin | Flag::kHidden | Flag::kStale),
    query("cluster|seal", exactly(4), seal, "epoch version", "Keeps an empty group empty while it joins a cluster.",
          Flag::kAdmin | Flag::kHidden | Flag::kNoScript),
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

void add_cluster_commands(Server& server) { server.add_commands("cluster", kCommands); }

}  // namespace redoubt::server
