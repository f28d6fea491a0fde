#include "server/data/keyspace/long_string.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/allocation.h"
#include "common/base/check.h"
#include "server/data/keyspace/allocator.h"

namespace redoubt::server {

std::unique_ptr<LongString> LongString::make(std::string_view bytes, std::size_t capacity) {
  const std::size_t wanted = sizeof(LongString) + std::max(bytes.size(), capacity);
  void* allocation = check_allocation(std::malloc(wanted), wanted);
  const std::size_t room = allocation_size(allocation) - sizeof(LongString);
  std::unique_ptr<LongString> made(new (allocation) LongString(bytes.size(), room));
  std::ranges::copy(bytes, made->bytes().begin());
  return made;
}

void LongString::operator delete(void* allocation) { std::free(allocation); }

}  // namespace redoubt::server
