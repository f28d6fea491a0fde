#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include "common/topology/ids.h"

namespace redoubt::server {

// The point in a replication stream that stored data has reached.
struct StoredPosition {
  std::string replication_id;
  std::uint64_t offset = 0;  // As INFO's master_repl_offset.
  std::uint64_t epoch = 0;   // 0 outside a group.
  std::uint64_t db = 0;      // The database that the stream has selected.
  // False if the data also holds later writes, as when a crash tore a batch in the AOF.
  // The offset is then only a lower bound, and must not be offered for a partial resync.
  bool exact = true;
  topology::GroupId group;  // Whose data it is. With epoch 0, it is that group's but not a whole copy.

  topology::Position place() const { return {topology::Epoch{epoch}, topology::ReplOffset{offset}}; }

  bool operator==(const StoredPosition&) const = default;
};

// Whether a position read from a file is safe to use.
bool is_plausible(const StoredPosition& position, std::size_t databases);

bool differ_only_in_offset(const StoredPosition& a, const StoredPosition& b);

// In the AOF a position is an annotation after each batch of writes, which stock servers pass over:
// "POS:id epoch db offset [group]", or "OFF:offset" if the rest is as before.
std::string position_annotation(const StoredPosition& position, const std::optional<StoredPosition>& previous);
void read_position_annotation(std::string_view text, std::optional<StoredPosition>& position);

}  // namespace redoubt::server
