// A node's memory, as its allocator and its system see it. ProcessMemory is the real one. Simulated nodes share a
// process, so each brings its own.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "server/features/memory/ceilings.h"

namespace redoubt::server {

class MemoryGauge {
 public:
  struct Footprint {
    std::size_t resident = 0;  // What the system has given the process.
    std::size_t machine = 0;   // All the memory that the machine has.
  };

  virtual ~MemoryGauge() = default;

  // All bytes in use, buffers included. Cheap enough to ask before every command.
  virtual std::size_t used() const = 0;
  virtual std::size_t buffers() const = 0;  // The part of used() that is buffers.
  virtual void recount() = 0;               // Brings used() up to date with what other threads have done.
  virtual std::vector<Ceiling> ceilings() = 0;

  // Each gives the system back what the allocator holds unused.
  virtual void release_pages() = 0;
  virtual void release_addresses() = 0;

  // For INFO and MEMORY.
  virtual Footprint footprint() const = 0;
  virtual std::string allocator_statistics() const = 0;
};

}  // namespace redoubt::server
