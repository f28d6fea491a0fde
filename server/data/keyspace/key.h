#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/slot.h"
#include "server/data/keyspace/hash.h"

namespace redoubt::server {

// A view of a key's name, with where to find it. Make it once for each use of the name in a command.
struct Key {
  Key() = default;
  explicit Key(std::string_view text) : name(text), hash(hash_bytes(text)), slot(slot_of(text)) {}

  std::string_view name;
  std::uint64_t hash = 0;
  Slot slot{};
};

}  // namespace redoubt::server
