#pragma once

#include <cstdint>
#include <string>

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

  bool operator==(const StoredPosition&) const = default;
};

// Whether a position read from a file is safe to use.
inline bool is_plausible(const StoredPosition& position, std::size_t databases) {
  return position.replication_id.size() == 40 && position.db < databases &&
         position.replication_id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace redoubt::server
