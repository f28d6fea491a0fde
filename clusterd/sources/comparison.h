// Compares a source's keys with a group's while both are in use: type, expiry, size and, unless a value is large, all
// of it. A key differs only if the source keeps one value through several tries, and the group never shows it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "clusterd/sources/key_walk.h"

namespace redoubt::clusterd::sources {

struct Comparison {
  std::int64_t same = 0;
  std::int64_t changing = 0;                                    // Too busy to be compared.
  std::int64_t left_behind = 0;                                 // Of a type that Redoubt lacks.
  std::vector<std::pair<std::int64_t, std::string>> different;  // With their databases.
  std::optional<WalkCursor> next;
};

// Goes on for about a second.
void compare_keys(const Services& services, const topology::Group& group, const WalkCursor& from,
                  std::function<void(Result<Comparison>)> done);

}  // namespace redoubt::clusterd::sources
