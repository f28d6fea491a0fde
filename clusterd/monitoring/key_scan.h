// Finds a group's big keys, by a throttled scan of every database on one node, and its hot keys, by sampling commands
// on the primary. Neither depends on the eviction policy.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "clusterd/fleet/node_links.h"
#include "common/net/address.h"

namespace redoubt::clusterd {

struct BigKey {
  std::string key;
  std::int64_t bytes = 0;
  std::int64_t database = 0;
  std::string type;
};

struct HotKey {
  std::string key;
  std::int64_t cpu_us = 0;
  std::int64_t network_bytes = 0;
};

struct KeyReport {
  UnixMillis started_at{};
  std::optional<UnixMillis> finished_at;
  std::string error;
  net::Address scanned_node;
  std::int64_t keys_scanned = 0;
  std::int64_t keys_total = 0;
  std::vector<BigKey> big_keys;  // Biggest first.
  std::vector<HotKey> hot_keys;  // Hottest first.
};

// Destroying it ends the scan.
class KeyScan : public std::enable_shared_from_this<KeyScan> {
 public:
  static constexpr std::size_t kKeysReported = 20;

  struct Options {
    net::Address scanned_node;
    net::Address primary;
    Seconds sampling_time{};
    std::int64_t keys_per_second = 0;
  };

  KeyScan(net::EventLoop& loop, NodeLinks& links, Options options);

  void start();
  const KeyReport& report() const { return report_; }

 private:
  // Calls `then` only if the scan still exists; an error ends that half of it.
  void ask(const net::Address& node, std::vector<std::string> command, std::function<void(const resp::Value&)> then,
           std::int64_t database = 0);
  void sample();
  void list_databases(std::string_view info);
  void scan(const std::string& cursor);
  void measure(const std::vector<resp::Value>& keys, const std::string& cursor);
  void consider(BigKey key);
  void learn_type(std::size_t index);
  void finish_half();

  const Clock& clock_;
  NodeLinks& links_;
  Options options_;
  KeyReport report_;
  std::vector<std::int64_t> databases_left_;  // The last is being scanned.
  int halves_left_ = 2;
  net::Timer sampling_;
  net::Timer pause_;
};

}  // namespace redoubt::clusterd
