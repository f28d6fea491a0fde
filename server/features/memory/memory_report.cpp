#include "server/features/memory/memory_report.h"

#include <algorithm>

#include "server/data/keyspace/allocator.h"
#include "server/data/keyspace/databases.h"
#include "server/data/keyspace/disposal.h"
#include "server/engine/call.h"
#include "server/engine/client_link.h"
#include "server/engine/clients.h"
#include "server/engine/info.h"
#include "server/engine/registry.h"
#include "server/engine/ticker.h"
#include "server/features/memory/evictor.h"
#include "server/features/memory/memory_gauge.h"

namespace redoubt::server {
namespace {

std::string human_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{}B", bytes);
  double scaled = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; scaled >= 1024; scaled /= 1024) ++unit;
  return fmt::format("{:.2f}{}", scaled, *unit);
}

double ratio(std::size_t part, std::size_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

std::int64_t signed_size(std::size_t bytes) { return static_cast<std::int64_t>(bytes); }

Status usage(Call& call) {
  const Key key = call.args.key();
  std::int64_t samples = 5;
  while (call.args.accept("samples", 1)) {
    samples = TRY(call.args.integer());
    if (samples < 0) return syntax_error();
  }
  TRY(call.args.finish());
  const Record* record = call.db.find_quietly(key);
  record == nullptr ? call.reply.null() : call.reply.integer(signed_size(record->memory_usage(samples)));
  return {};
}

Status stats(Call& call) {
  MemoryReport& report = call.owner<MemoryReport>();
  const MemoryReport::Figures figures = report.measure();
  const std::size_t keys = call.databases().total_keys();
  const std::size_t grown = figures.used - std::min(figures.used, figures.startup);
  const std::pair<std::string_view, std::size_t> sizes[] = {
      {"peak.allocated", figures.peak},
      {"total.allocated", figures.used},
      {"startup.allocated", figures.startup},
      {"replication.backlog", figures.buffers - std::min(figures.buffers, report.gauge().buffers())},
      {"clients.normal", figures.clients},
      {"overhead.total", figures.used - figures.dataset},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : grown / keys},
      {"dataset.bytes", figures.dataset},
      {"allocator.allocated", figures.used},
      {"allocator.resident", figures.resident}};
  resp::Writer& reply = call.reply;
  const resp::Writer::Mark mark = reply.mark();
  std::size_t fields = std::size(sizes) + 4;
  for (const auto& [name, bytes] : sizes) reply.field(name).integer(signed_size(bytes));
  for (int index = 0; index < call.databases().count(); ++index) {
    const KeyTable& table = call.databases()[index].table();
    if (table.size() == 0) continue;
    ++fields;
    reply.field(fmt::format("db.{}", index)).map(2);
    reply.field("overhead.hashtable.main").integer(signed_size(table.index_memory()));
    reply.field("overhead.hashtable.expires").integer(signed_size(table.volatile_size() * sizeof(UnixMillis)));
  }
  reply.field("dataset.percentage").number(100 * ratio(figures.dataset, grown));
  reply.field("peak.percentage").number(100 * ratio(figures.used, figures.peak));
  reply.field("fragmentation").number(ratio(figures.resident, figures.used));
  reply.field("fragmentation.bytes").integer(signed_size(figures.resident) - signed_size(figures.used));
  reply.map_at(mark, fields);
  return {};
}

Status doctor(Call& call) {
  constexpr std::size_t kWorthMentioning = 32 << 20;
  const MemoryReport::Figures figures = call.owner<MemoryReport>().measure();
  std::string report;
  if (figures.resident > kWorthMentioning + figures.used * 7 / 5) {
    report +=
        fmt::format("The process holds {} for {} in use, after a peak of {}. MEMORY PURGE returns what is free.\n",
                    human_bytes(figures.resident), human_bytes(figures.used), human_bytes(figures.peak));
  }
  if (figures.clients > kWorthMentioning + figures.used / 10) {
    report +=
        fmt::format("Clients' buffers take {}. CLIENT LIST shows whose, as tot-mem.\n", human_bytes(figures.clients));
  }
  call.reply.verbatim(report.empty() ? "Resident memory and clients' buffers are in proportion to the data.\n"
                                     : report);
  return {};
}

Status purge(Call& call) {
  call.owner<MemoryReport>().gauge().release_pages();
  call.reply.ok();
  return {};
}

Status malloc_stats(Call& call) {
  call.reply.verbatim(call.owner<MemoryReport>().gauge().allocator_statistics());
  return {};
}

constexpr Command kCommands[] = {
    {.name = "memory|usage",
     .arity = at_least(3),
     .flags = Flag::kReadOnly,
     .keys = {2, 2, 1},
     .access = "n",
     .handler = usage,
     .syntax = "key [SAMPLES count]",
     .summary = "Estimates the bytes that a key takes."},
    {.name = "memory|stats", .arity = exactly(2), .handler = stats, .summary = "Breaks down the node's memory."},
    {.name = "memory|doctor", .arity = exactly(2), .handler = doctor, .summary = "Points out wasted memory."},
    {.name = "memory|purge", .arity = exactly(2), .handler = purge, .summary = "Returns free pages to the system now."},
    {.name = "memory|malloc-stats",
     .arity = exactly(2),
     .handler = malloc_stats,
     .summary = "Shows the allocator's own report."},
};

}  // namespace

MemoryReport::MemoryReport(Registry& registry, Ticker& ticker, MemoryGauge& gauge, const Clients& clients,
                           const Evictor& evictor)
    : gauge_(gauge), clients_(clients), evictor_(evictor) {
  registry.commands.add("server", kCommands, this);
  ticker.tick.connect([this] { peak_ = std::max(peak_, gauge_.used()); });
  registry.info.add("Memory", [this](InfoWriter& info) { write_info(info); });
}

void MemoryReport::start() {
  gauge_.recount();
  startup_ = evictor_.counted_bytes();
}

MemoryReport::Figures MemoryReport::measure() {
  gauge_.recount();
  const std::size_t used = gauge_.used();
  peak_ = std::max(peak_, used);
  std::size_t clients = 0;
  clients_.for_each([&](Client& client) { clients += client.connected() ? client.link()->memory_usage() : 0; });
  const std::size_t buffers = std::min(used, evictor_.excluded_bytes());
  const std::size_t dataset = used - std::min(used, startup_ + buffers);
  const MemoryGauge::Footprint footprint = gauge_.footprint();
  return {used, peak_, startup_, footprint.resident, clients, buffers, dataset, footprint.machine};
}

void MemoryReport::write_info(InfoWriter& info) {
  const Figures figures = measure();
  const auto both_ways = [&](std::string_view name, std::size_t bytes) {
    info.field(name, bytes);
    info.field(fmt::format("{}_human", name), human_bytes(bytes));
  };
  both_ways("used_memory", figures.used);
  both_ways("used_memory_rss", figures.resident);
  both_ways("used_memory_peak", figures.peak);
  info.field("used_memory_peak_perc", fmt::format("{:.2f}%", 100 * ratio(figures.used, figures.peak)));
  info.field("used_memory_overhead", figures.used - figures.dataset);
  info.field("used_memory_startup", figures.startup);
  info.field("used_memory_dataset", figures.dataset);
  both_ways("total_system_memory", figures.machine);
  both_ways("maxmemory", evictor_.limit());
  info.field("maxmemory_policy", evictor_.policy_name());
  info.field("mem_fragmentation_ratio", fmt::format("{:.2f}", ratio(figures.resident, figures.used)));
  info.field("mem_fragmentation_bytes", signed_size(figures.resident) - signed_size(figures.used));
  info.field("mem_counted_for_evict", figures.used - figures.buffers);
  info.field("mem_not_counted_for_evict", figures.buffers);
  info.field("mem_clients_normal", figures.clients);
  info.field("mem_allocator", allocator_name());
  info.field("lazyfree_pending_objects", disposals_pending());
  info.field("lazyfreed_objects", disposals_done());
}

}  // namespace redoubt::server
