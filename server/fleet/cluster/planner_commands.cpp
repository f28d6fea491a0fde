#include "server/fleet/cluster/planner_commands.h"

#include "common/control/messages.h"
#include "server/data/keyspace/allocator.h"
#include "server/data/keyspace/databases.h"
#include "server/durability/persistence/persistence.h"
#include "server/engine/call.h"
#include "server/engine/client.h"
#include "server/engine/registry.h"
#include "server/features/memory/evictor.h"
#include "server/fleet/cluster/cluster.h"
#include "server/fleet/cluster/seal.h"

namespace redoubt::server {
namespace {

// CLUSTER USAGE stops after this long, and says which slots are left.
constexpr Micros kUsageTurn{2000};

void write_count(resp::Writer& reply, std::string_view name, std::uint64_t count) {
  reply.field(name).integer(static_cast<std::int64_t>(count));
}

void write_memory(resp::Writer& reply, const Evictor& evictor, const KeyTable& table) {
  write_count(reply, "used-memory", evictor.counted_bytes());
  write_count(reply, "memory-limit", evictor.limit() == 0 ? machine_memory() : evictor.limit());
  reply.field("eviction-policy").bulk(evictor.limit() == 0 ? "noeviction" : evictor.policy_name());
  write_count(reply, "keys", table.size());
  write_count(reply, "expiring-keys", table.volatile_size());
}

// With a cursor it counts every key in place of a sample, so a slot can take several calls, whose bytes add up.
Status usage(Call& call) {
  const Result<SlotSet> asked = SlotSet::parse(call.args.next());
  if (!asked) return error("ERR {}", asked.error().message);
  const bool exact = !call.args.done();
  auto cursor = static_cast<std::uint32_t>(exact ? TRY(call.args.integer_in(0, UINT32_MAX)) : 0);
  TRY(call.args.finish());
  const KeyTable& table = call.databases()[0].table();
  const PlannerCommands& node = call.owner<PlannerCommands>();
  const Cluster& cluster = node.cluster;
  call.reply.map(8);
  write_memory(call.reply, node.evictor, table);

  call.reply.bulk("slots");
  const resp::Writer::Mark mark = call.reply.mark();
  const std::vector<Slot> slots = asked->slots();
  const Instant deadline = node.clock.now() + kUsageTurn;
  std::size_t measured = 0;
  std::size_t figures = 0;
  for (; measured < slots.size() && (measured == 0 || node.clock.now() < deadline); ++measured) {
    const Slot slot = slots[measured];
    std::uint64_t bytes = 0;
    do {
      bytes += exact ? count_slot_memory(table, slot, cursor) : slot_memory(table, slot);
    } while (cursor != 0 && node.clock.now() < deadline);
    if (table.size_of(slot) == 0 && cluster.load.of(slot) == 0) continue;
    for (const std::uint64_t figure :
         {index_of(slot), table.size_of(slot), bytes, std::uint64_t{cluster.load.of(slot)}}) {
      call.reply.integer(static_cast<std::int64_t>(figure));
      ++figures;
    }
    if (cursor != 0) break;
  }
  call.reply.array_at(mark, figures);
  call.reply.field("left").bulk(to_string(asked->highest(slots.size() - measured)));
  write_count(call.reply, "cursor", cursor);
  return {};
}

Status readiness(Call& call) {
  const bool reset = call.args.accept("reset");
  TRY(call.args.finish());
  Cluster& cluster = call.owner<PlannerCommands>().cluster;
  if (reset) cluster.reset_readiness();
  const Readiness& seen = cluster.readiness;
  Databases& databases = call.databases();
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

Status keeps(Call& call) {
  call.reply.integer(static_cast<std::int64_t>(call.owner<PlannerCommands>().persistence.keeping()));
  return {};
}

Status seal(Call& call) {
  if (call.client.connected()) return error("ERR only the cluster daemon seals a group");
  const auto epoch = static_cast<topology::Epoch>(TRY(call.args.count()));
  const auto version = static_cast<topology::Version>(TRY(call.args.count()));
  TRY(call.owner<PlannerCommands>().seal.apply(epoch, version));
  call.reply.simple(control::kSealedUntilGroupChanges);
  return {};
}

constexpr Command kPlannerCommands[] = {
    {.name = "cluster|usage",
     .arity = at_least(3),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kStale | Flag::kSkipSlowlog,
     .handler = usage,
     .syntax = "slots [cursor]",
     .summary = "Measures slots for the planner."},
    {.name = "cluster|readiness",
     .arity = at_least(2),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kStale,
     .handler = readiness,
     .syntax = "[RESET]",
     .summary = "Gives this node's part of the readiness report."},
    {.name = "cluster|keeps",
     .arity = exactly(2),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kStale | Flag::kLoading,
     .handler = keeps,
     .summary = "Tells the planner what this node keeps on disk."},
    {.name = "cluster|seal",
     .arity = exactly(4),
     .flags = Flag::kAdmin | Flag::kHidden | Flag::kNoScript,
     .handler = seal,
     .syntax = "epoch version",
     .summary = "Keeps an empty group empty while it joins a cluster."},
};

}  // namespace

PlannerCommands::PlannerCommands(Registry& registry, const Clock& clock, const Evictor& evictor,
                                 const Persistence& persistence, Seal& seal, Cluster& cluster)
    : clock(clock), evictor(evictor), persistence(persistence), seal(seal), cluster(cluster) {
  registry.commands.add("cluster", kPlannerCommands, this);
}

}  // namespace redoubt::server
