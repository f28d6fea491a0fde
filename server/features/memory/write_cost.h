#pragma once

#include <cstddef>
#include <cstdint>

#include "server/engine/gate.h"

namespace redoubt::server {

class KeyTable;

// Roughly the most memory that a write takes while it runs, on this node or a replica. For EXEC, all that is queued.
// `table` is the client's database, and `longest_string` is proto-max-bulk-len.
std::size_t write_cost(const Request& request, const KeyTable& table, std::int64_t longest_string);

}  // namespace redoubt::server
