#pragma once

#include <cstddef>

#include "server/engine/gate.h"

namespace redoubt::server {

// Roughly the most memory that a write takes while it runs, on this node or a replica. For EXEC, all that is queued.
std::size_t write_cost(const Request& request);

}  // namespace redoubt::server
