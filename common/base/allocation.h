// The end of a process that cannot get memory.
#pragma once

#include <cstddef>

namespace redoubt {

// Says so on standard error, calls the reporter, and aborts.
[[noreturn]] void allocation_failed(std::size_t bytes);
void set_allocation_reporter(void (*report)());

// For what malloc or realloc returned.
inline void* check_allocation(void* allocation, std::size_t bytes) {
  if (allocation == nullptr) allocation_failed(bytes);
  return allocation;
}

}  // namespace redoubt
