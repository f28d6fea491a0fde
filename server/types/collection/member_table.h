#pragma once

#include <cstdlib>

#include "server/keyspace/allocator.h"
#include "server/keyspace/hash_index.h"

namespace redoubt::server {

// An index that owns its members, each of which is one block from malloc.
template <typename Member>
class MemberTable : public HashIndex<Member> {
 public:
  MemberTable() = default;
  MemberTable(const MemberTable&) = delete;
  MemberTable& operator=(const MemberTable&) = delete;
  ~MemberTable() {
    this->for_each([](Member* member) { std::free(member); });
  }

  void destroy(std::uint64_t hash, Member* member) {
    this->erase(hash, member);
    std::free(member);
  }

  // Visits about `wanted` members and returns the next cursor, or 0 at the end.
  std::uint32_t scan_some(std::uint32_t cursor, std::size_t wanted, typename HashIndex<Member>::Visitor visit) const {
    std::size_t visited = 0;
    do {
      cursor = this->scan(cursor, [&](Member* member) {
        visit(member);
        ++visited;
      });
    } while (cursor != 0 && visited < wanted);
    return cursor;
  }

  // The index and the members, judged from `samples` of them. 0 means all.
  std::size_t estimate_bytes(std::size_t samples) const {
    std::size_t bytes = 0;
    std::size_t measured = 0;
    scan_some(0, samples == 0 ? this->size() : samples, [&](Member* member) {
      bytes += allocation_size(member);
      ++measured;
    });
    const double mean = measured == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(measured);
    return this->memory_usage() + static_cast<std::size_t>(mean * static_cast<double>(this->size()));
  }
};

}  // namespace redoubt::server
