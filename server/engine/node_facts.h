// What many modules need to know about the running node.
#pragma once

#include <cstdint>
#include <string>

namespace redoubt::config {
class Settings;
}

namespace redoubt::server {

struct NodeFacts {
  NodeFacts(config::Settings& settings, std::string run);

  const std::string run_id;  // 40 hex digits, new at each start.
  std::int64_t port = 6379;
  std::string dir = ".";  // The working directory, once the node has started.
  std::int64_t databases = 16;
  std::int64_t max_bulk_bytes = 512LL * 1024 * 1024;
  std::string config_file;  // An absolute path, or empty.
  std::string zone;         // The setting availability-zone.
  bool cluster_mode = false;
  bool says_cluster = false;  // As its mode, in INFO and HELLO. A cluster of one group does not.
  bool slots_spread = false;  // The cluster has other owners too, so only database 0 may be used.
};

}  // namespace redoubt::server
