#pragma once

#include <algorithm>
#include <array>

#include "server/data/keyspace/hash_index.h"
#include "server/data/keyspace/object.h"

namespace redoubt::server {

// For a command that names `count` members: call it before looking each one up, and their cache misses will overlap.
template <typename NameAt>
void prefetch_members(const Object& collection, std::size_t next, std::size_t count, NameAt name_at) {
  std::array<std::uint64_t, 16> hashes;
  if (next % hashes.size() != 0 || count - next < 2) return;
  const UntypedIndex* const index = collection.prefetch();
  if (index == nullptr) return;
  const std::size_t ahead = std::min(count - next, hashes.size());
  for (std::size_t i = 0; i < ahead; ++i) index->prefetch_bucket(hashes[i] = hash_bytes(name_at(next + i)));
  for (std::size_t i = 0; i < ahead; ++i) index->prefetch_entry(hashes[i]);
}

}  // namespace redoubt::server
