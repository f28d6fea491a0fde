#include "server/features/memory/process_memory.h"

#include <algorithm>

#include "common/base/buffer_memory.h"
#include "server/data/keyspace/allocator.h"
#include "server/features/memory/address_space.h"

namespace redoubt::server {

std::size_t ProcessMemory::used() const { return used_memory(); }
std::size_t ProcessMemory::buffers() const { return buffer::bytes_in_use(); }
void ProcessMemory::recount() { recount_memory(); }

std::vector<Ceiling> ProcessMemory::ceilings() {
  std::vector<Ceiling> found = ceilings_.read();
  if (std::ranges::any_of(found, &Ceiling::is_of_addresses)) conserve_address_space();
  return found;
}

void ProcessMemory::release_pages() { return_free_memory(); }
void ProcessMemory::release_addresses() { return_address_space(); }

MemoryGauge::Footprint ProcessMemory::footprint() const { return {resident_memory(), machine_memory()}; }
std::string ProcessMemory::allocator_statistics() const { return allocator_report(); }

}  // namespace redoubt::server
