#pragma once

#include <cstdlib>
#include <new>
#include <string_view>

#include "common/base/check.h"
#include "server/types/collection/sized_bytes.h"

namespace redoubt::server {

// A member of a large sorted set, in one block from malloc: its score, then its name.
struct ScoredMember {
  double score;

  static ScoredMember* create(std::string_view name, double score) {
    void* const block = std::malloc(sizeof(ScoredMember) + sized_bytes::cost_of(name));
    REDOUBT_CHECK(block != nullptr);
    sized_bytes::write(static_cast<char*>(block) + sizeof(ScoredMember), name);
    return new (block) ScoredMember{score};
  }

  std::string_view name() const { return sized_bytes::read(reinterpret_cast<const char*>(this + 1)); }
  bool precedes(double other_score, std::string_view other_name) const {
    return score < other_score || (score == other_score && name() < other_name);
  }
};

}  // namespace redoubt::server
