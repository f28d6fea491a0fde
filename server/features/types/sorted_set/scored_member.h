#pragma once

#include <new>
#include <string_view>

#include "common/memory/blocks.h"
#include "server/features/types/collection/sized_bytes.h"

namespace redoubt::server {

// A member of a large sorted set, in one block: its score, then its name.
struct ScoredMember {
  double score;

  static ScoredMember* create(std::string_view name, double score) {
    void* const block = blocks::allocate(sizeof(ScoredMember) + sized_bytes::cost_of(name));
    sized_bytes::write(static_cast<char*>(block) + sizeof(ScoredMember), name);
    return new (block) ScoredMember{score};
  }

  std::string_view name() const { return sized_bytes::read(reinterpret_cast<const char*>(this + 1)); }
  std::size_t byte_size() const { return sizeof *this + sized_bytes::cost_of(name()); }
  bool precedes(double other_score, std::string_view other_name) const {
    return score < other_score || (score == other_score && name() < other_name);
  }
};

}  // namespace redoubt::server
