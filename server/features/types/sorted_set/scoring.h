// What ZADD shares with GEOADD, and how replies show members.
#pragma once

#include <span>

#include "server/features/types/collection/replies.h"
#include "server/features/types/sorted_set/sorted_set.h"

namespace redoubt::server {

struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool count_changed = false;
  bool increment = false;  // Then there is one member.
};

// Adds or rescores members, and replies as ZADD does.
Status add_members(Call& call, const Key& key, std::span<const Scored> members, AddOptions options);

void reply_members(Call& call, const SortedSet& set, Range ranks, Direction direction, bool with_scores);

}  // namespace redoubt::server
