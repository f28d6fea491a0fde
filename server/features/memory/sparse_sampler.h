// Samples the keys that expire in a table where they are so few that random draws would seldom meet one.
// It walks the table a little at a time, and remembers the names of some that it has passed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/data/keyspace/key_table.h"

namespace redoubt::server {

class SparseSampler {
 public:
  static bool suits(const KeyTable& table);

  // Walks on. False until it knows enough keys to choose from.
  bool search(const KeyTable& table, Random& random);
  // Null if every key that it knew has gone.
  const Record* draw(const KeyTable& table, Random& random);

 private:
  std::uint64_t cursor_ = 0;
  std::vector<std::string> names_;  // May repeat, and may be out of date.
};

}  // namespace redoubt::server
