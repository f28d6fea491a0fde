#pragma once

#include <vector>

#include "common/memory/blocks.h"
#include "server/data/keyspace/hash_index.h"

namespace redoubt::server {

// An index that owns its members, each of which is one block of its `byte_size()`.
template <typename Member>
class MemberTable : public HashIndex<Member> {
 public:
  MemberTable() = default;
  MemberTable(const MemberTable&) = delete;
  MemberTable& operator=(const MemberTable&) = delete;
  ~MemberTable() {
    this->for_each([](Member* member) { blocks::release(member, member->byte_size()); });
  }

  void destroy(std::uint64_t hash, Member* member) {
    this->erase(hash, member);
    blocks::release(member, member->byte_size());
  }

  // As Object::compact(). `moved` is given each old member, just before it is freed, and its copy.
  template <typename Moved>
  std::uint32_t compact(std::uint32_t cursor, Moved moved) {
    std::vector<Member*> members;
    cursor = scan_some(cursor, 32, [&](Member* member) { members.push_back(member); });
    for (Member* const member : members) {
      auto* const copy = static_cast<Member*>(blocks::denser_copy(member, member->byte_size()));
      if (copy == nullptr) continue;
      this->replace(hash_bytes(copy->name()), member, copy);
      moved(*member, *copy);
      blocks::release(member, copy->byte_size());
    }
    return cursor;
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
      bytes += blocks::cost_of(member->byte_size());
      ++measured;
    });
    const double mean = measured == 0 ? 0 : static_cast<double>(bytes) / static_cast<double>(measured);
    return this->memory_usage() + static_cast<std::size_t>(mean * static_cast<double>(this->size()));
  }
};

}  // namespace redoubt::server
