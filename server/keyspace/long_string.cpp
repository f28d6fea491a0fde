#include "server/keyspace/long_string.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/check.h"
#include "server/keyspace/allocator.h"

namespace redoubt::server {

std::unique_ptr<LongString> LongString::make(std::string_view bytes, std::size_t capacity) {
  void* allocation = std::malloc(sizeof(LongString) + std::max(bytes.size(), capacity));
  REDOUBT_CHECK(allocation != nullptr);
  const std::size_t room = allocation_size(allocation) - sizeof(LongString);
  std::unique_ptr<LongString> made(new (allocation) LongString(bytes.size(), room));
  std::ranges::copy(bytes, made->bytes().begin());
  return made;
}

void LongString::operator delete(void* allocation) { std::free(allocation); }

}  // namespace redoubt::server
