#include "clusterd/monitoring/node_stats.h"

#include <algorithm>
#include <utility>

#include "common/base/split.h"
#include "common/base/text.h"

namespace redoubt::clusterd {

namespace {

void read_setting(NodeStats& figures, std::string_view field, std::string_view value) {
  constexpr std::string_view kPrefix = "setting_";
  if (field == "settings_overridden") figures.settings_overridden = value;
  if (field == "settings_error") figures.settings_error = value;
  if (field == "aof_enabled") figures.settings.emplace("appendonly", value == "1" ? "yes" : "no");
  if (field != "maxmemory" && field != "maxmemory_policy" && !field.starts_with(kPrefix)) return;
  std::string name(field.starts_with(kPrefix) ? field.substr(kPrefix.size()) : field);
  std::ranges::replace(name, '_', '-');
  figures.settings[name] = value;
}

// Such as "proxy0:name=web-1/127.0.0.1:6379,addr=10.0.0.9:40112,channels=3".
void read_link(NodeStats& figures, std::string_view name, std::string_view fields) {
  const auto is_numbered = [&](std::string_view kind) {
    return name.starts_with(kind) && parse_integer(name.substr(kind.size()));
  };
  const auto text = [&](std::string_view key) {
    for (const std::string_view field : split(fields, ',')) {
      if (field.starts_with(key)) return std::string(field.substr(key.size()));
    }
    return std::string();
  };
  const auto count = [&](std::string_view key) {
    return std::max<std::int64_t>(0, parse_integer(text(key)).value_or(0));
  };
  if (is_numbered("proxy")) figures.proxies.push_back({text("name="), text("addr="), count("channels=")});
  if (is_numbered("standby")) {
    figures.standbys.push_back(
        {text("group="), text("addr="), text("state=") == "online", count("lag_bytes="), count("silent_seconds=")});
  }
  if (is_numbered("slave") && text("state=") == "online")
    figures.online_replicas.push_back(text("ip=") + ':' + text("port="));
}

}  // namespace

NodeStats parse_info(std::string_view info) {
  static const std::map<std::string_view, std::int64_t NodeStats::*> kNumbers = {
      {"master_repl_offset", &NodeStats::offset},
      {"used_memory", &NodeStats::used_memory},
      {"mem_not_counted_for_evict", &NodeStats::uncounted_memory},
      {"maxmemory", &NodeStats::max_memory},
      {"memory_ceiling", &NodeStats::memory_ceiling},
      {"memory_ceiling_used", &NodeStats::memory_ceiling_used},
      {"memory_ceiling_reached", &NodeStats::memory_ceiling_reached},
      {"connected_clients", &NodeStats::clients},
      {"uptime_in_seconds", &NodeStats::uptime_seconds},
      {"total_commands_processed", &NodeStats::commands},
      {"keyspace_hits", &NodeStats::hits},
      {"keyspace_misses", &NodeStats::misses},
      {"evicted_keys", &NodeStats::evictions},
      {"leased_reads", &NodeStats::leased_reads},
      {"read_only_batches", &NodeStats::read_only_batches},
      {"write_batches", &NodeStats::write_batches},
      {"connected_slaves", &NodeStats::replicas}};
  constexpr std::string_view kKeys = "keys=";
  NodeStats figures;
  for (const std::string_view line : split(info, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view name = line.substr(0, colon);
    const std::string_view value = trim(line.substr(colon + 1));
    read_setting(figures, name, value);
    read_link(figures, name, value);
    if (const auto number = kNumbers.find(name); number != kNumbers.end()) {
      figures.*number->second = parse_integer(value).value_or(0);
    } else if (name.starts_with("db") && value.starts_with(kKeys)) {
      figures.keys += parse_integer(split(value.substr(kKeys.size()), ',').front()).value_or(0);
    } else if (name == "replica_round_trip_usec") {
      figures.replica_round_trip = Micros(parse_integer(value).value_or(0));
    } else if (name == "loading") {
      figures.loading = value == "1";
    } else if (name == "refuses_to_join") {
      figures.refuses_to_join = value == "1";
    } else if (name == "join_refused") {
      figures.join_refused = true;
    } else if (name == "memory_ceiling_kind") {
      figures.memory_ceiling_kind = value;
      std::ranges::replace(figures.memory_ceiling_kind, '_', ' ');
    } else if (name == "maxmemory_policy") {
      figures.evicts = value != "noeviction";
    } else if (name == "rdb_last_bgsave_status" || name == "aof_last_write_status") {
      figures.disk_failing = figures.disk_failing || value != "ok";
    }
  }
  return figures;
}

void NodeHistory::add(const NodeStats& figures, UnixMillis round) {
  const std::optional<NodeStats> before = std::exchange(latest, figures);
  // Counters start again after a restart or CONFIG RESETSTAT.
  if (!before || figures.at <= before->at || figures.commands < before->commands) return;
  const double seconds = std::chrono::duration<double>(figures.at - before->at).count();
  const auto growth = [&](std::int64_t NodeStats::* counter) {
    return std::max<std::int64_t>(0, figures.*counter - (*before).*counter);
  };
  samples.push_back({.at = round,
                     .ops_per_second = static_cast<double>(growth(&NodeStats::commands)) / seconds,
                     .evictions_per_second = static_cast<double>(growth(&NodeStats::evictions)) / seconds,
                     .latency_ms = std::chrono::duration<double, std::milli>(figures.round_trip).count(),
                     .hits = growth(&NodeStats::hits),
                     .misses = growth(&NodeStats::misses),
                     .used_memory = figures.used_memory,
                     .max_memory = figures.max_memory,
                     .lag_bytes = lag_bytes.value_or(0),
                     .clients = figures.clients,
                     .keys = figures.keys,
                     .read_only_batches = growth(&NodeStats::read_only_batches),
                     .write_batches = growth(&NodeStats::write_batches),
                     .replica_round_trip = figures.replica_round_trip});
  while (samples.size() > kSamplesKept || round - samples.front().at > kSpanKept) samples.pop_front();
}

std::vector<Sample> merge_samples(const std::vector<const NodeHistory*>& nodes) {
  std::map<UnixMillis, Sample> rounds;
  for (const NodeHistory* node : nodes) {
    for (const Sample& sample : node->samples) {
      Sample& merged = rounds.try_emplace(sample.at, Sample{sample.at}).first->second;
      // Replicas count the writes that they replay, so a sum would count each write again.
      merged.ops_per_second = std::max(merged.ops_per_second, sample.ops_per_second);
      merged.evictions_per_second += sample.evictions_per_second;
      merged.hits += sample.hits;
      merged.misses += sample.misses;
      merged.clients += sample.clients;
      merged.latency_ms = std::max(merged.latency_ms, sample.latency_ms);
      for (const auto level : {&Sample::used_memory, &Sample::max_memory, &Sample::lag_bytes, &Sample::keys}) {
        merged.*level = std::max(merged.*level, sample.*level);
      }
    }
  }
  std::vector<Sample> samples;
  for (const auto& [at, sample] : rounds) samples.push_back(sample);
  return samples;
}

}  // namespace redoubt::clusterd
