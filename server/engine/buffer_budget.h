#pragma once

#include <cstddef>

#include "common/base/result.h"

namespace redoubt::server {

// What clients' buffers may take of the node's memory.
class BufferBudget {
 public:
  virtual ~BufferBudget() = default;

  virtual bool has_room_for_buffer(std::size_t bytes) = 0;
  virtual Error refusal() const = 0;  // For a client whose buffer had no room.
  virtual void check() = 0;           // Call when a buffer has grown large. It may close clients.
  virtual std::size_t maxmemory() const = 0;
};

}  // namespace redoubt::server
