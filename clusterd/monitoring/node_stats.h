// What a node's INFO says, and the chart samples made from one reading and the next.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/time.h"
#include "common/topology/ids.h"

namespace redoubt::clusterd {

struct ProxyLink {
  std::string name;
  std::string address;
  std::int64_t channels = 0;
};

// A group, of this fleet or another, that copies the node as its source.
struct StandbyLink {
  std::string group;
  std::string address;
  bool is_online = false;
  std::int64_t lag_bytes = 0;
  std::int64_t silent_seconds = 0;
};

struct NodeStats {
  UnixMillis at{};
  Micros round_trip{};
  std::int64_t offset = 0;
  std::int64_t keys = 0;
  std::int64_t used_memory = 0;
  std::int64_t uncounted_memory = 0;  // The buffers in that, which do not count against maxmemory.
  std::int64_t max_memory = 0;
  std::int64_t memory_ceiling = 0;  // The nearest of the system's limits.
  std::int64_t memory_ceiling_used = 0;
  std::int64_t memory_ceiling_reached = 0;
  std::string memory_ceiling_kind;
  std::int64_t clients = 0;
  std::int64_t uptime_seconds = 0;
  Micros replica_round_trip{};  // A primary's, to the furthest replica that it waits for.
  std::int64_t commands = 0;    // This and the next six count from the node's start.
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  std::int64_t evictions = 0;
  std::int64_t leased_reads = 0;
  std::int64_t read_only_batches = 0;  // Of replies that waited for the replicas, as is the next.
  std::int64_t write_batches = 0;
  bool join_refused = false;  // Its group's users would weaken its access.
  bool evicts = false;        // Its policy frees memory at the limit, instead of refusing writes.
  bool disk_failing = false;
  std::int64_t replicas = 0;
  bool loading = false;
  std::map<std::string, std::string> settings;  // Those that a group's nodes should agree on.
  std::string settings_overridden;              // The names of the group's settings that CONFIG SET has replaced.
  std::string settings_error;
  bool refuses_to_join = false;  // It was given data after it was found empty.
  std::vector<ProxyLink> proxies;
  std::vector<StandbyLink> standbys;
  std::vector<std::string> online_replicas;  // As "host:port".

  std::int64_t counted_memory() const { return used_memory - uncounted_memory; }
};

struct Sample {
  UnixMillis at{};
  double ops_per_second = 0;
  double evictions_per_second = 0;
  double latency_ms = 0;
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  std::int64_t used_memory = 0;
  std::int64_t max_memory = 0;
  std::int64_t lag_bytes = 0;
  std::int64_t clients = 0;
  std::int64_t keys = 0;
  std::int64_t read_only_batches = 0;
  std::int64_t write_batches = 0;
  Micros replica_round_trip{};
};

struct NodeHistory {
  static constexpr std::size_t kSamplesKept = 600;
  // A large fleet is read at a fixed number of groups a second, so a span of time bounds the samples of all its nodes.
  static constexpr Millis kSpanKept = std::chrono::minutes(30);

  std::optional<NodeStats> latest;
  std::optional<std::int64_t> lag_bytes;
  std::deque<Sample> samples;

  // `round` dates the sample, and is the same for all of a group's nodes.
  void add(const NodeStats& figures, UnixMillis round);
};

struct NodeIdHash {
  std::size_t operator()(const topology::NodeId& node) const { return std::hash<std::string>()(node.text); }
};

using Histories = std::unordered_map<topology::NodeId, NodeHistory, NodeIdHash>;

NodeStats parse_info(std::string_view info);

// Adds up lookups, evictions and clients, and takes the largest of the rest.
std::vector<Sample> merge_samples(const std::vector<const NodeHistory*>& nodes);

}  // namespace redoubt::clusterd
