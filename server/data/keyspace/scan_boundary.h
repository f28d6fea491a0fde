// A client's cursor has room for only the leading bits of a position, so a scan pauses where the others are zero.
#pragma once

#include <cstdint>

#include "server/data/keyspace/hash_index.h"

namespace redoubt::server {

constexpr unsigned kMemberPositionBits = 20;  // In the scan of a hash, a set or a sorted set.

// Goes on with HashIndex::scan() up to the next position that has only `bits` leading bits, and returns that.
template <typename Entry>
std::uint32_t scan_to_boundary(const HashIndex<Entry>& index, std::uint32_t position, unsigned bits,
                               typename HashIndex<Entry>::Visitor visit) {
  const std::uint64_t step = std::uint64_t{1} << (32 - bits);
  const std::uint64_t boundary = (position + step - 1) / step * step;
  while (position != 0 && position < boundary) {
    position = index.scan(position, [&](Entry* entry) {
      if (hash_bytes(entry->name()) >> 32 < boundary) visit(entry);
    });
  }
  return static_cast<std::uint32_t>(boundary);
}

}  // namespace redoubt::server
