#pragma once

#include <vector>

#include "common/memory/blocks.h"
#include "server/data/keyspace/allocator.h"
#include "server/data/keyspace/hash_index.h"
#include "server/data/keyspace/scan_boundary.h"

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

  void insert(std::uint64_t hash, Member* member) {
    member_bytes_ += bytes_of(member);
    HashIndex<Member>::insert(hash, member);
  }

  // The caller releases the old member afterwards.
  void replace(std::uint64_t hash, const Member* old_member, Member* member) {
    member_bytes_ = member_bytes_ - bytes_of(old_member) + bytes_of(member);
    HashIndex<Member>::replace(hash, old_member, member);
  }

  void destroy(std::uint64_t hash, Member* member) {
    member_bytes_ -= bytes_of(member);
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
    return scan_to_boundary(*this, cursor, kMemberPositionBits, visit);
  }

  std::size_t allocated_bytes() const { return this->memory_usage() + member_bytes_; }

 private:
  static std::size_t bytes_of(const Member* member) {
    const std::size_t cost = blocks::cost_of(member->byte_size());
    return cost > blocks::kLargestInSlab ? allocation_size(member) : cost;
  }

  std::size_t member_bytes_ = 0;  // Counted, because a sample misses a few large members among many small ones.
};

}  // namespace redoubt::server
