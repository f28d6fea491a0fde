// What the INFO of a source's server, or of one of this fleet's nodes, says.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/address.h"

namespace redoubt::clusterd::sources {

struct DatabaseSize {
  std::int64_t keys = 0;
  std::int64_t expiring = 0;
};

struct ServerInfo {
  std::string product;  // Such as "Valkey 9.1.0".
  bool is_redoubt = false;
  bool reads_our_snapshots = false;
  bool is_cluster = false;
  std::string run;
  std::int64_t memory = 0;
  bool is_over_limit = false;  // Of its maxmemory.
  std::int64_t evictions = 0;
  bool aof_is_behind = false;  // It is being written anew.
  bool aof_fails = false;
  std::int64_t stream_errors = 0;
  std::map<std::int64_t, DatabaseSize> databases;
  std::vector<std::string> modules;
  std::vector<std::string> commands_used;

  bool is_primary = false;
  bool paused = false;  // Its writes are. Not every server says.
  std::optional<net::Address> follows;
  bool link_up = false;
  bool is_copying = false;
  std::int64_t copied_bytes = 0;
  std::string link_error;
  std::vector<net::Address> replicas;
  std::string history;
  std::int64_t offset = 0;
  std::int64_t changes = 0;  // Since it last saved.

  // The rest is of a Redoubt node.
  bool is_managed = false;
  std::string group_id;
  std::int64_t group_epoch = 0;
  std::vector<net::Address> group_nodes;  // The primary first.
  std::optional<net::Address> group_source;
  std::string hold;
  std::string ended_hold;

  // The offset alone also moves with pings, and the count alone with saves.
  bool was_written_since(const ServerInfo& earlier) const {
    return history != earlier.history || (offset != earlier.offset && changes != earlier.changes);
  }
  bool holds_all_of(const ServerInfo& source) const { return history == source.history && offset >= source.offset; }
  std::int64_t keys() const;
};

ServerInfo parse_server_info(std::string_view info);

}  // namespace redoubt::clusterd::sources
